-- A comment above a table, or after a column, is stored in the ledger and shown in docs/sql.md.
-- A column is filled from the journal's column of the same name (`_usd` from `_nanos`), unless it has a default.

-- One row per request, job or bulk row. Totals cover the run's own calls, so they add up without double counting.
CREATE TABLE runs (
    run_id VARCHAR, -- What `spadework show` and `spadework resume` take
    kind VARCHAR, -- What started it, such as ask, bulk, screen, eval, search or fetch
    job_id VARCHAR, -- The job that it belongs to. For a job, its own `run_id`
    question VARCHAR, -- The question, or a job's description. "(withheld)" for a private run
    answer VARCHAR, -- The final answer
    effort VARCHAR, -- The level, as name@version
    model VARCHAR, -- The model that answered
    status VARCHAR, -- running, completed, interrupted, incomplete (a job that ended with rows left), failed or cancelled
    stop_reason VARCHAR, -- Why it ended: finished, or the limit that it reached
    error VARCHAR, -- Why it failed
    tags VARCHAR[], -- Labels for charge-back
    steps BIGINT, -- Rounds of tool calls
    tool_calls BIGINT, -- Queries, URLs and other tool calls
    calls BIGINT DEFAULT 0, -- Its rows in `calls`
    input_tokens BIGINT DEFAULT 0, -- Tokens sent, cached ones included
    cached_tokens BIGINT DEFAULT 0, -- Input tokens read from the provider's prompt cache
    output_tokens BIGINT DEFAULT 0, -- Tokens received, reasoning included
    reasoning_tokens BIGINT DEFAULT 0, -- Output tokens spent on reasoning
    cost_usd DECIMAL(18, 9) DEFAULT 0, -- The cost of its own calls. A job's total is in `cost_by_job`
    resumes BIGINT, -- How often it was resumed
    saved_usd DECIMAL(18, 9), -- The cost of finished work that it did not repeat: its steps, or a job's reused rows
    started_at TIMESTAMPTZ, -- When it first started
    finished_at TIMESTAMPTZ, -- When it ended
    flow_run_id VARCHAR, -- Its flow run in Prefect
    key VARCHAR, -- The hash of its configuration and input
    seq BIGINT -- Its place in the journal; it rises with each change
);

-- One row per attempt at a model, search or fetch call.
CREATE TABLE calls (
    run_id VARCHAR, -- The run that made it. For screening, the job
    job_id VARCHAR, -- The job above that run
    kind VARCHAR, -- model, search or fetch
    model VARCHAR, -- The model, or the search provider
    effort VARCHAR, -- The level, as name@version
    agent VARCHAR, -- The agent that made it: main, or a child's path
    step BIGINT, -- That agent's step
    skill VARCHAR, -- The skill that the agent had loaded last
    tool VARCHAR, -- The tool that made it; null for the agent's own turns
    purpose VARCHAR, -- What it was for, such as turn, answer, extraction or summary
    input_tokens BIGINT, -- Tokens sent, cached ones included
    cached_tokens BIGINT, -- Input tokens read from the provider's prompt cache
    cache_write_tokens BIGINT, -- Input tokens written to that cache
    output_tokens BIGINT, -- Tokens received, reasoning included
    reasoning_tokens BIGINT, -- Output tokens spent on reasoning
    cost_usd DECIMAL(18, 9), -- Its price, from the provider's token counts. 0 unless the status is ok
    reserved_usd DECIMAL(18, 9), -- Its worst case, which is the most that an uncertain call was billed
    latency_ms BIGINT, -- From sending to the reply; null if the process died first
    status VARCHAR, -- ok, error, or uncertain: sent, with no reply seen
    error VARCHAR, -- Why it failed
    started_at TIMESTAMPTZ, -- When it was sent
    seq BIGINT -- Its place in the journal
);

-- One row per input row of a bulk or screening job.
CREATE TABLE items (
    job_id VARCHAR, -- The job
    row_number BIGINT, -- The row's place in the input, from 1
    status VARCHAR, -- ok, unverified, error or pending
    stop_reason VARCHAR, -- Why its research ended
    error VARCHAR, -- Why it failed
    reused BOOLEAN, -- Whether an earlier result was used, at no new cost
    cost_usd DECIMAL(18, 9), -- What this job paid for the row; 0 if reused
    run_id VARCHAR, -- The run that produced the result
    researched_at TIMESTAMPTZ, -- When the result was produced
    seq BIGINT -- Its place in the journal; it rises with each change
);

-- One row per citation in an answer.
CREATE TABLE citations (
    run_id VARCHAR, -- The run that answered
    source_id BIGINT, -- The number in the answer's brackets
    url VARCHAR, -- The source's address
    title VARCHAR, -- The source's title
    field VARCHAR, -- The schema field that it supports
    claim VARCHAR, -- The sentence that cites it
    quote VARCHAR, -- Verbatim text from the source
    verified BOOLEAN, -- Whether the quote passed the citation check
    seq BIGINT -- Its place in the journal
);

-- One row per graded answer in an evaluation.
CREATE TABLE eval_results (
    job_id VARCHAR, -- The evaluation
    row_number BIGINT, -- The answer's place in it
    suite VARCHAR, -- The set of questions
    question_id VARCHAR, -- The question in that set
    repeat BIGINT, -- Which repeat of the question
    effort VARCHAR, -- The level, as name@version
    model VARCHAR, -- The model that answered
    grader VARCHAR, -- What graded it
    run_id VARCHAR, -- The run that answered
    status VARCHAR, -- Whether it was graded, or the run or the judge failed
    correct BOOLEAN, -- Whether it was right. A failure counts as wrong
    score DOUBLE, -- The grader's score, from 0 to 1
    cost_usd DECIMAL(18, 9), -- The cost of the answer
    judge_cost_usd DECIMAL(18, 9), -- The cost of grading it
    latency_ms BIGINT, -- Time to answer
    steps BIGINT, -- Rounds of tool calls
    citations BIGINT, -- Citations in the answer
    verified_citations BIGINT, -- Those that passed the check
    seq BIGINT -- Its place in the journal; it rises with each change
);

-- What happened in each run, in order.
CREATE TABLE events (
    run_id VARCHAR, -- The run
    agent VARCHAR, -- main, or a child's path
    step BIGINT, -- That agent's step
    type VARCHAR, -- turn, tool_started, tool_finished, tool_refused, extraction, compaction, skill_loaded or agent_finished
    data JSON, -- Details, such as a turn's `context_tokens` or a tool's `items`
    "at" TIMESTAMPTZ, -- When it happened
    seq BIGINT -- Its place in the journal
);
