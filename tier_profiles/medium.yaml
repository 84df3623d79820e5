description: Questions of several hops
versions:
  2027-01-02.0:
    models: [openai/gpt-6-luna, anthropic/claude-haiku-5-5]
    small_models: [openai/gpt-6-luna, anthropic/claude-haiku-5-5]
    reasoning: medium
    max_steps: 15
    max_tool_calls: 30
    max_cost_usd: 0.50
    max_minutes: 10
    compact_at_tokens: 60000
    tools: [web_search, fetch_url]
    prompts: v1
  2027-01-02.1:
    extends: medium@2027-01-02.0
    tools: [web_search, fetch_url, load_skill]
