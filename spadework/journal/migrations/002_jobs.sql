-- What a job needs beside its row in `runs`.
CREATE TABLE jobs (
    job_id TEXT PRIMARY KEY,
    active_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX runs_job ON runs (job_id);

-- A finished row of any job, under the hash of its configuration and its input.
CREATE TABLE checkpoints (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    cost_nanos BIGINT NOT NULL,
    run_id TEXT NOT NULL,
    researched_at DOUBLE PRECISION NOT NULL,
    job_id TEXT NOT NULL, -- The job that paid for it.
    verified BIGINT NOT NULL,
    stop_reason TEXT NOT NULL,
    stopped_by DOUBLE PRECISION, -- The dollars or minutes that cut it short.
    fetched_at DOUBLE PRECISION -- When its page was last seen to have this text.
);

-- Work on a row that left no checkpoint. `resumes` is the job's count at the time.
CREATE TABLE attempts (
    job_id TEXT NOT NULL,
    key TEXT NOT NULL,
    attempt_id TEXT NOT NULL,
    resumes BIGINT NOT NULL,
    cost_nanos BIGINT NOT NULL,
    run_id TEXT NOT NULL,
    error TEXT,
    PRIMARY KEY (job_id, key, attempt_id)
);

-- The rows that an unfinished job has left, for processes that cannot read its input file.
CREATE TABLE job_inputs (
    job_id TEXT NOT NULL,
    key TEXT NOT NULL,
    position BIGINT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (job_id, key)
);

-- Rows that a live process is working on.
CREATE TABLE claims (
    key TEXT PRIMARY KEY,
    owner TEXT NOT NULL
);

CREATE TABLE items (
    job_id TEXT NOT NULL,
    row_number BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    status TEXT NOT NULL,
    stop_reason TEXT,
    error TEXT,
    reused BIGINT NOT NULL,
    cost_nanos BIGINT NOT NULL,
    run_id TEXT,
    researched_at DOUBLE PRECISION,
    PRIMARY KEY (job_id, row_number)
);
CREATE UNIQUE INDEX items_seq ON items (seq);

CREATE TABLE eval_results (
    job_id TEXT NOT NULL,
    row_number BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    suite TEXT NOT NULL,
    question_id TEXT NOT NULL,
    repeat BIGINT NOT NULL,
    effort TEXT NOT NULL,
    model TEXT NOT NULL,
    grader TEXT NOT NULL,
    run_id TEXT,
    status TEXT NOT NULL,
    correct BIGINT NOT NULL,
    score DOUBLE PRECISION NOT NULL,
    cost_nanos BIGINT NOT NULL,
    judge_cost_nanos BIGINT NOT NULL,
    latency_ms BIGINT,
    steps BIGINT,
    citations BIGINT,
    verified_citations BIGINT,
    PRIMARY KEY (job_id, row_number)
);
CREATE UNIQUE INDEX eval_results_seq ON eval_results (seq);
