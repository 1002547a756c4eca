#include "guest/sessions/job_tools.h"

#include "guest/sessions/job.h"
#include "guest/sessions/series.h"
#include "guest/sessions/services.h"

namespace splox::jail {
namespace {

constexpr Series kJobs{"job-", "job", "action", 16};

Result ListJobs(Call& call) {
  Result jobs = DescribeServices(call);
  for (Result& job : kJobs.AskAll(call, "describe")) jobs.push_back(std::move(job));
  return {{"jobs", std::move(jobs)}};
}

}  // namespace

ToolAnswer StartJob(Call& call) {
  return call.IsSet("restart") ? AddService(call) : kJobs.Start(call, ServeJob);
}

Session RegisterAsJob(Call& call) {
  kJobs.ForgetOld(call);
  Registry registry;
  return registry.Join(kJobs.NextName(registry));
}

ToolAnswer CallJob(Call& call) {
  if (call["action"] == "list") return AnswerWith([&] { return ListJobs(call); });
  if (call["action"] == "owed") return AnswerWith([&] { return kJobs.AskAll(call, "owed"); });
  if (call["job"].is_null())
    throw InvalidArguments{"\"job\" is required, except to list the jobs."};
  const std::string job = call["job"];
  Fd connection = ConnectToService(job);
  if (connection.get() < 0) {
    connection = kJobs.Connect(job);
  } else if (call["action"] == "kill" && call["signal"] != "HUP") {
    ForgetService(job);
  }
  if (connection.get() >= 0) return AskSession(call, connection, call.request());
  Fail("there is no job \"" + job.substr(0, 40) +
       "\". The action \"list\" shows those that are running and the last 16 that ended. Only a "
       "service survives a stop of the sandbox.");
}

}  // namespace splox::jail
