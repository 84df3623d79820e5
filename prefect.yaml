# prefect work-pool create spadework --type process
# prefect deploy --all
# prefect worker start --pool spadework
name: spadework
prefect-version: 3.10.0

# Spadework is installed on each worker, so no code is pulled. Relative paths start from this folder.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $SPADEWORK_WORKING_FOLDER }}"

definitions:
  common: &common
    tags: [spadework]
    work_pool:
      name: spadework

deployments:
  - <<: *common
    name: ask
    entrypoint: spadework.deployments.entrypoints.ask
    concurrency_limit: 8

  # Set the parameters, then switch the schedule on.
  - <<: *common
    name: bulk
    entrypoint: spadework.deployments.entrypoints.bulk
    concurrency_limit: 1
    parameters:
      file: data/structures.csv
      out: openings.csv
      template: When did the {name} open?
      corpus: data/corpus
      model: openai/gpt-6-luna
    schedules:
      - cron: 0 6 * * MON
        active: false

  - <<: *common
    name: screen
    entrypoint: spadework.deployments.entrypoints.screen
    concurrency_limit: 1
    parameters:
      file: data/structures.csv
      out: screened.csv
      instruction: Describe the structure.
      schema_file: data/structure.schema.yaml
      text_column: text
      model: openai/gpt-6-luna
    schedules:
      - cron: 0 7 * * MON
        active: false

  - <<: *common
    name: shard
    entrypoint: spadework.deployments.entrypoints.shard
    concurrency_limit: 32

  - <<: *common
    name: requeue
    entrypoint: spadework.deployments.entrypoints.requeue
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    schedules:
      - interval: 300

  # Name your own question sets, then switch the schedule on. It promotes only with `promote: true`.
  - <<: *common
    name: model-watch
    entrypoint: spadework.deployments.entrypoints.watch
    concurrency_limit: 1
    parameters:
      files: [data/eval-questions.jsonl]
      corpus: data/corpus
    schedules:
      - cron: 0 5 * * *
        active: false
