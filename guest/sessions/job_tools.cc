#include "guest/sessions/job_tools.h"

#include "guest/sessions/job.h"
#include "guest/sessions/series.h"

namespace splox::jail {
namespace {

constexpr Series kJobs{"job-", "job", "action", 16};

}  // namespace

ToolAnswer StartJob(Call& call) { return kJobs.Start(call, ServeJob); }

Session RegisterAsJob(Call& call) {
  kJobs.ForgetOld(call);
  Registry registry;
  return registry.Join(kJobs.NextName(registry));
}

ToolAnswer CallJob(Call& call) {
  if (call["action"] == "list")
    return AnswerWith([&] { return Result{{"jobs", kJobs.AskAll(call, "describe")}}; });
  if (call["action"] == "owed") return AnswerWith([&] { return kJobs.AskAll(call, "owed"); });
  if (call["job"].is_null())
    throw InvalidArguments{"\"job\" is required, except to list the jobs."};
  const std::string job = call["job"];
  const Fd connection = kJobs.Connect(job);
  if (connection.get() >= 0) return AskSession(call, connection, call.request());
  Fail("there is no job \"" + job.substr(0, 40) +
       "\". The action \"list\" shows those that are running and the last 16 that ended; none "
       "survives a stop of the sandbox.");
}

}  // namespace splox::jail
