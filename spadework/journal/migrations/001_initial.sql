-- Written in the SQL that SQLite and PostgreSQL share. Times are Unix seconds; money is in billionths of a dollar.
-- A table with a `seq` column is folded into the ledger: every insert or update takes the table's next number.

CREATE TABLE owners (
    owner TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    born_at DOUBLE PRECISION NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE runs (
    run_id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    job_id TEXT,
    question TEXT NOT NULL,
    effort TEXT,
    model TEXT,
    status TEXT NOT NULL,
    stop_reason TEXT,
    error TEXT,
    tags TEXT NOT NULL,
    request TEXT NOT NULL,
    result TEXT,
    answer TEXT,
    steps BIGINT NOT NULL DEFAULT 0,
    tool_calls BIGINT NOT NULL DEFAULT 0,
    resumes BIGINT NOT NULL DEFAULT 0,
    saved_nanos BIGINT NOT NULL DEFAULT 0,
    owner TEXT,
    flow_run_id TEXT,
    started_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION
);
CREATE UNIQUE INDEX runs_seq ON runs (seq);
CREATE INDEX runs_key ON runs (key);
CREATE INDEX runs_owner ON runs (owner);

CREATE TABLE budgets (
    scope TEXT PRIMARY KEY,
    cap_nanos BIGINT NOT NULL,
    spent_nanos BIGINT NOT NULL DEFAULT 0,
    reserved_nanos BIGINT NOT NULL DEFAULT 0
);

-- A running row's claim on its job's cap: all that the row's own scope has left.
CREATE TABLE holds (
    scope TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    owner TEXT NOT NULL
);

-- Calls in flight. One whose owner died becomes an `uncertain` call.
CREATE TABLE reservations (
    call_id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    reservation TEXT NOT NULL
);

CREATE TABLE calls (
    seq BIGINT PRIMARY KEY,
    run_id TEXT NOT NULL,
    job_id TEXT,
    effort TEXT,
    agent TEXT,
    step BIGINT,
    skill TEXT,
    tool TEXT,
    purpose TEXT,
    kind TEXT NOT NULL,
    model TEXT,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    reasoning_tokens BIGINT NOT NULL,
    cost_nanos BIGINT NOT NULL,
    reserved_nanos BIGINT NOT NULL,
    latency_ms BIGINT,
    status TEXT NOT NULL,
    error TEXT,
    started_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX calls_run ON calls (run_id);

CREATE TABLE gates (
    provider TEXT PRIMARY KEY,
    next_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    paused_until DOUBLE PRECISION NOT NULL DEFAULT 0
);

-- What each step of a run produced, so that a resumed run repeats none of them.
CREATE TABLE results (
    key TEXT PRIMARY KEY,
    run_id TEXT NOT NULL,
    value TEXT NOT NULL
);
CREATE INDEX results_run ON results (run_id);

CREATE TABLE events (
    seq BIGINT PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    run_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    step BIGINT NOT NULL,
    type TEXT NOT NULL,
    data TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX events_run ON events (run_id, seq);

CREATE TABLE pages (
    digest TEXT PRIMARY KEY,
    used_at DOUBLE PRECISION NOT NULL,
    text TEXT NOT NULL
);

-- One row per text retrieved for a source: a search's excerpt and the whole page share an id.
CREATE TABLE sources (
    run_id TEXT NOT NULL,
    source_id BIGINT NOT NULL,
    digest TEXT NOT NULL,
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    PRIMARY KEY (run_id, source_id, digest)
);

CREATE TABLE citations (
    seq BIGINT PRIMARY KEY,
    run_id TEXT NOT NULL,
    source_id BIGINT NOT NULL,
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    field TEXT,
    claim TEXT,
    quote TEXT,
    verified BIGINT NOT NULL
);

-- Steps, tool calls and children that a tree of agents has used.
CREATE TABLE counters (
    run_id TEXT NOT NULL,
    name TEXT NOT NULL,
    used BIGINT NOT NULL,
    PRIMARY KEY (run_id, name)
);

CREATE TABLE messages (
    run_id TEXT NOT NULL,
    key TEXT NOT NULL,
    position BIGINT NOT NULL,
    recipient TEXT NOT NULL,
    sender TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (run_id, key)
);

-- The table that a wide run delivers.
CREATE TABLE delivered (
    run_id TEXT NOT NULL,
    key TEXT NOT NULL,
    position BIGINT NOT NULL,
    agent TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (run_id, key)
);
CREATE INDEX delivered_order ON delivered (run_id, position);
