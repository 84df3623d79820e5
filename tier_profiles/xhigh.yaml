description: Wide and deep research, with code and child agents
versions:
  2027-01-02.0:
    models: [anthropic/claude-opus-5-5, openai/gpt-6.2-sol]
    small_models: [anthropic/claude-haiku-5-5, openai/gpt-6-luna]
    reasoning: high
    max_steps: 300
    max_tool_calls: 400
    max_cost_usd: 20
    max_minutes: 120
    max_output_tokens: 20000
    compact_at_tokens: 150000
    tools: [web_search, fetch_url, load_skill, people_search, run_python, spawn_agent]
    prompts: v1
