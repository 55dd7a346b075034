# Dagster's settings for the project in this folder. Each build lays them over the defaults in
# assets/instance.py, and writes the result to .wiki/dagster/dagster.yaml.
telemetry:
  enabled: false
