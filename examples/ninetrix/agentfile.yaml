# splox-node harness import examples/ninetrix newsroom
schema_version: "1.1"

governance:
  max_budget_per_run: 2.0
  human_approval:
    actions: [bash]

agents:
  editor:
    metadata:
      role: news editor
      goal: Publish a short, correct digest
      instructions: |
        Have the researcher find the facts.
        Save the digest as digest.md.
      constraints:
        - Name a source for every claim
        - Stay under 300 words
    runtime:
      provider: anthropic
      model: claude-sonnet-4-6
      tool_timeout: 60
      history_window_tokens: 50000
      resources:
        cpu: "1.0"
        memory: 1Gi
        warm_pool: true
    tools: [bash, filesystem]
    collaborators: [researcher]
    execution:
      max_steps: 15
      thinking:
        enabled: true
        prompt: Decide what the reader needs to know first.

  researcher:
    metadata:
      description: Finds facts, and says where they are from.
      role: researcher
    runtime:
      provider: google
      model: gemini-3.8-flash
      temperature: 0.4
    tools:
      - web_search
      - web_browse
      - name: archive
        source: mcp://archive
    skills: [./skills/citing]

triggers:
  - type: schedule
    cron: "0 9 * * 1-5"
    message: Write today's digest.
  - type: webhook
    endpoint: /tips
    target_agent: researcher

environments:
  draft:
    agents:
      editor:
        runtime:
          model: claude-haiku-4-5
