#include "supervisor/runs/providers.h"

#include "base/config_advice.h"
#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/tenants/client.h"

namespace splox {
namespace {

constexpr char kNoSploxProvider[] =
    "the provider \"splox\" means whatever the node's config says, and it says nothing yet. Add a "
    "table like this one, with the address of a server that has the agent's model:\n\n"
    "    [providers.splox]\n"
    "    api = \"openai-chat\"\n"
    "    base_url = \"https://openrouter.ai/api/v1\"\n"
    "    api_key_env = \"OPENROUTER_API_KEY\"\n\n"
    "Then run `splox-node reload`. For one run, --provider and --model take the place of the "
    "agent's own.";

std::string WhyUnknown(const Grants& grants, const std::string& name, bool endpoint) {
  const bool is_own = grants.tenant.empty();
  if (is_own && !endpoint && name == "splox") return kNoSploxProvider;
  if (is_own && !endpoint && (name == "azure" || name == "bedrock")) {
    return "the provider " + Quoted(name) +
           " has no address that is the same for everyone. Add [providers." + name +
           "] to the config, as docs/reference/providers.md shows under \"Bedrock and Azure\"." +
           kReloadAdvice;
  }
  const std::string noun = endpoint ? "endpoint" : "provider";
  const auto& known = endpoint ? grants.config.endpoints : grants.config.providers;
  return (is_own ? "this node does not know the " : "this tenant has no ") + noun + " " +
         Quoted(name) + ". " + grants.HowToGet(noun + "s", name) +
         (known.empty() ? "" : ", or use one of: " + Join(KeysOf(known))) + "." + kReloadAdvice;
}

}  // namespace

void RefuseLoop(AuditLog& audit, Run& run, std::string_view action, const std::string& why) {
  AuditEntry entry(kLoopClientName, action, &run.sandbox());
  entry.Add("run", run.id()).Add("refused", why).WriteTo(audit);
  Fail(why);
}

void WriteProvider(AuditLog& audit, Run& run, const std::string& name, bool endpoint,
                   rpc::Provider::Builder wire) {
  const Grants& grants = run.sandbox().grants();
  const auto& known = endpoint ? grants.config.endpoints : grants.config.providers;
  const auto found = known.find(name);
  if (found == known.end()) RefuseLoop(audit, run, "provider", WhyUnknown(grants, name, endpoint));
  const ProviderConfig& settings = found->second;
  const std::string table = (endpoint ? "[endpoints." : "[providers.") + name + "]";
  wire.setApi(AsText(settings.api));
  wire.setBaseUrl(AsText(settings.base_url));
  wire.setApiKey(AsText(ReadCredential(table, "key", settings.api_key_env, settings.api_key_file)));
  if (settings.api == "script") wire.setScript(AsText(ReadOperatorFile(settings.file)));
  wire.setScriptPath(AsText(settings.file));
  wire.setStallSeconds(settings.stall_timeout);
  wire.setMaxAttempts(settings.max_attempts);
  wire.setModelRules(AsText(run.config().model_rules));
}

}  // namespace splox
