"""The names of the built-in datasets."""

# Each has a module of this package, and a file in configs/dataset.
LOADERS = ("higgs", "census", "credit", "insurance", "breast_cancer", "planted")

# OpenML's ids, by task and name. configs/__init__.py makes each name a choice of `dataset=`.
OPENML_TABLES = {
    "binary": {
        "amazon_employee_access": 46905,
        "bank_customer_churn": 46911,
        "bank_marketing": 46910,
        "blood_transfusion": 46913,
        "diabetes130": 46922,
        "electricity": 151,
        "heloc": 46932,
        "hr_analytics": 46935,
        "in_vehicle_coupon": 46937,
        "jm1": 46979,
        "magic": 1120,
        "online_shoppers": 46947,
        "phoneme": 1489,
        "polish_bankruptcy": 46950,
        "qsar_biodeg": 46952,
        "seismic_bumps": 46956,
        "sick": 38,
        "spambase": 44,
    },
    "multiclass": {
        "maternal_health_risk": 46941,
        "satimage": 182,
        "segment": 36,
        "splice": 46958,
        "students_dropout": 46960,
    },
    "regression": {
        "abalone": 183,
        "airfoil": 46904,
        "concrete": 46917,
        "diamonds": 46923,
        "medical_insurance": 46931,
        "protein": 46949,
        "wine_quality": 46964,
    },
}

BUILT_IN = (*LOADERS, *(name for ids in OPENML_TABLES.values() for name in ids))
