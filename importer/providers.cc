#include "importer/providers.h"

#include "base/ascii.h"
#include "base/config_advice.h"
#include "base/wording.h"

namespace splox::importer {

std::string ProviderSlug(const std::string& theirs, const Place& where, Plan& plan) {
  const Words predefined = {"anthropic",   "cerebras", "deepseek", "fireworks_ai", "gemini",
                            "groq",        "minimax",  "mistral",  "openai",       "openrouter",
                            "together_ai", "llamacpp", "lmstudio", "ollama",       "vllm"};
  std::string slug = theirs == "google" ? "gemini" : theirs;
  if (Has(predefined, slug) || slug.empty()) return slug;
  const std::string needs =
      slug == "bedrock" ? "your region's OpenAI-compatible base_url and a Bedrock API key"
      : slug == "azure" ? "your resource's base_url and its key. The model is the deployment's name"
                        : "its api, base_url and key";
  plan.notes.insert({where, "This provider is not predefined. The node's config needs [" +
                                KeyBelow("providers", slug) + "], with " + needs +
                                ". See docs/reference/providers.md." + kReloadAdvice +
                                Suggestion(Lowercase(slug), predefined)});
  return slug;
}

void NoteMissingModel(const Place& agent, Plan& plan) {
  plan.notes.insert({agent,
                     "The source does not say which provider or model this agent has. Add them "
                     "in programs/splox/main.py, or run it with --provider and --model."});
}

}  // namespace splox::importer
