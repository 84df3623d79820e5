description: A few searches and pages
versions:
  2027-01-02.0:
    models: [openai/gpt-6-luna, anthropic/claude-haiku-5-5]
    small_models: [openai/gpt-6-luna, anthropic/claude-haiku-5-5]
    reasoning: low
    max_steps: 5
    max_tool_calls: 12
    max_cost_usd: 0.15
    max_minutes: 5
    compact_at_tokens: 60000
    tools: [web_search, fetch_url]
    prompts: v1
