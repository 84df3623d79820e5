-- The runs that the API server started, and what it needs to answer for them.

CREATE TABLE responses (
    run_id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,  -- Of the request's body.
    idempotency_key TEXT UNIQUE,
    attempt BIGINT NOT NULL,  -- The client's own count of retries, when it last asked.
    delivered BIGINT NOT NULL DEFAULT 0,
    background BIGINT NOT NULL,
    cancelling BIGINT NOT NULL DEFAULT 0,
    details TEXT NOT NULL,
    asked_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX responses_fingerprint ON responses (fingerprint, asked_at);
CREATE INDEX responses_cancelling ON responses (cancelling);
CREATE INDEX runs_interrupted ON runs (started_at) WHERE status = 'interrupted';
