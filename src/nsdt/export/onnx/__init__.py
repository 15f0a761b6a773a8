"""A RuleModel as an ONNX graph. docs/own-table/deploy.md describes it."""
