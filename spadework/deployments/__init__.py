"""The flows that `prefect.yaml` deploys, and the service behind `spadework schedule`."""
