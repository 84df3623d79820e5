description: One round of searches, then the answer
versions:
  2027-01-02.0:
    models: [openai/gpt-6-luna, anthropic/claude-haiku-5-5]
    small_models: [openai/gpt-6-luna, anthropic/claude-haiku-5-5]
    reasoning: none
    max_steps: 1
    max_tool_calls: 4
    max_cost_usd: 0.05
    max_minutes: 2
    max_output_tokens: 4000
    tools: [web_search]
    prompts: v1
