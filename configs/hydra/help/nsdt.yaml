template: |
  Run the experiments of Neural Symbolic Decision Trees.

    nsdt-experiment dataset=credit model=gnsdt protocol=performance seed=0
    nsdt-experiment -m dataset=higgs,credit model=dtree,gnsdt seed=0,1,2 hydra/launcher=joblib
    nsdt-experiment experiment=table2

  == Choices (group=option) ==

  $APP_CONFIG_GROUPS
  == Keys (key=value), for the choices on this command line ==

  $CONFIG
  --hydra-help lists Hydra's own flags.
