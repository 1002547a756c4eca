#include "guest/sessions/services.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/descriptors.h"
#include "base/names.h"
#include "guest/sessions/job.h"
#include "guest/sessions/registry.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

// A service's "command", "cwd", "env" and "user", as in compute_exec, but with any account.
using ServiceDefinition = nlohmann::json;

constexpr size_t kMostStoredServices = 64;
const std::string kServicePrefix = "service-";

bool IsServiceName(const std::string& job) {
  return job.starts_with(kServicePrefix) && job.size() < 80 && job.find('/') == std::string::npos;
}

std::string FileOfService(const std::string& job) { return kServicesPlace + ("/" + job); }

std::map<std::string, ServiceDefinition> ReadStoredServices() {
  std::map<std::string, ServiceDefinition> stored;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(kServicesPlace, absent)) {
    const std::string job = entry.path().filename();
    if (!IsServiceName(job) || !entry.is_regular_file(absent)) continue;
    stored[job] = ServiceDefinition::parse(TryReadFile(entry.path()).value_or(""), nullptr, false);
  }
  return stored;
}

// Only root may read the file, since `env` may hold a key.
void StoreService(const std::string& job, const ServiceDefinition& definition) {
  std::filesystem::create_directories(kServicesPlace);
  const std::string draft = FileOfService(".draft");
  const Fd file = Open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (!WriteAll(file, definition.dump()) || fsync(file) < 0) FailWithErrno("write", draft);
  Check(rename(draft.c_str(), FileOfService(job).c_str()), "store the service in", kServicesPlace);
}

// A service outlives the run that starts it, so it does not get the run's token.
ToolCall RequestForService(const ToolCall& base, ServiceDefinition definition) {
  ToolCall request = base;
  const std::string user = definition.value("user", "");
  request.set_account(user);
  request.clear_env();
  for (const std::string& entry : base.env()) {
    const std::string name = entry.substr(0, entry.find('='));
    const bool is_of_login = name == "HOME" || name == "USER" || name == "LOGNAME";
    if (name != "SPLOX_RUN_TOKEN" && (user.empty() || !is_of_login)) request.add_env(entry);
  }
  definition.update({{"user", ""}, {"stdin", nullptr}, {"restart", true}});
  request.set_arguments(definition.dump());
  return request;
}

}  // namespace

ToolAnswer AddService(Call& call) {
  const ServiceDefinition definition{{"command", call["command"]},
                                     {"cwd", call["cwd"]},
                                     {"env", call["env"]},
                                     {"user", call.as_root() ? "root" : ""}};
  std::string job = kServicePrefix + RandomId(4);
  Fd connection;
  {
    Registry registry;
    const auto stored = ReadStoredServices();
    for (const auto& [name, other] : stored) {
      if (other == definition) job = name;
    }
    if (ConnectToSession(job).get() >= 0) return AnswerWith([&] { return Result{{"job", job}}; });
    if (stored.size() >= kMostStoredServices)
      Fail("a sandbox has at most 64 services. End one with compute_job's action \"kill\".");
    StoreService(job, definition);
    connection = registry.Start(job, ServeJob);
  }
  return AskSession(call, connection, RequestForService(call.request(), definition));
}

ToolAnswer StartServices(Call& call) {
  std::map<std::string, ServiceDefinition> all = ReadStoredServices();
  for (const auto& [name, definition] : call["services"].items())
    all[kServicePrefix + name] = definition;
  for (const auto& [job, definition] : all) {
    if (!definition.is_object() || ConnectToSession(job).get() >= 0) continue;
    const Fd connection = Registry().Start(job, ServeJob);
    AskSession(call, connection, RequestForService(call.request(), definition));
  }
  return AnswerWith([] { return Result(); });
}

ToolAnswer HasServices(Call& /*call*/) {
  return AnswerWith([] {
    return std::ranges::any_of(Registry().Names(kServicePrefix), [](const std::string& name) {
      return ConnectToSession(kServicePrefix + name).get() >= 0;
    });
  });
}

Fd ConnectToService(const std::string& job) {
  return IsServiceName(job) ? ConnectToSession(job) : Fd();
}

void ForgetService(const std::string& job) {
  if (unlink(FileOfService(job).c_str()) < 0 && errno != ENOENT)
    FailWithErrno("remove", FileOfService(job));
}

Result DescribeServices(Call& call) {
  std::vector<std::string> names = Registry().Names(kServicePrefix);
  std::ranges::sort(names);
  Result states = Result::array();
  for (const std::string& name : names) {
    Result state = TellSession(call, kServicePrefix + name, {{"action", "describe"}});
    if (!state.is_null()) states.push_back(std::move(state));
  }
  return states;
}

}  // namespace splox::jail
