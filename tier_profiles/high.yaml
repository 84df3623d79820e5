description: Hard questions, with a stronger model
versions:
  2027-01-02.0:
    models: [openai/gpt-6.1-terra, anthropic/claude-sonnet-5-6]
    small_models: [openai/gpt-6-luna, anthropic/claude-haiku-5-5]
    reasoning: medium
    max_steps: 40
    max_tool_calls: 40
    max_cost_usd: 2
    max_minutes: 30
    compact_at_tokens: 90000
    tools: [web_search, fetch_url, people_search]
    prompts: v1
  2027-01-02.1:
    extends: high@2027-01-02.0
    tools: [web_search, fetch_url, load_skill, people_search]
