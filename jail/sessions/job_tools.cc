#include "jail/sessions/job_tools.h"

#include <algorithm>

#include "jail/sessions/job.h"

namespace splox::jail {
namespace {

const std::string kPrefix = "job-";
constexpr size_t kEndedJobsKept = 16;  // Each still costs a process.

std::vector<uint64_t> Numbers(const Registry& registry) {
  std::vector<uint64_t> numbers;
  for (const std::string& name : registry.Names(kPrefix))
    numbers.push_back(strtoull(name.c_str(), nullptr, 10));
  std::ranges::sort(numbers);
  return numbers;
}

// Null if the job is gone.
Result Tell(Call& call, const std::string& job, const char* action) {
  ToolCall request;
  request.set_arguments(Result{{"action", action}}.dump());
  const Fd connection = ConnectToSession(job);
  try {
    return connection.get() < 0 ? Result()
                                : Result::parse(AskSession(call, connection, request).result());
  } catch (...) {
    return nullptr;
  }
}

// Oldest first.
Result DescribeAll(Call& call) {
  const std::vector<uint64_t> numbers = Numbers(Registry());
  Result jobs = Result::array();
  for (const uint64_t number : numbers) {
    if (Result job = Tell(call, kPrefix + std::to_string(number), "describe"); !job.is_null()) {
      jobs.push_back(std::move(job));
    }
  }
  return jobs;
}

void ForgetOldJobs(Call& call) {
  const Result jobs = DescribeAll(call);
  size_t ended = 0;
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    if (job->at("status") != "running" && ++ended > kEndedJobsKept)
      Tell(call, job->at("job"), "forget");
  }
}

}  // namespace

ToolAnswer StartJob(Call& call) {
  ForgetOldJobs(call);
  Fd connection;
  {
    Registry registry;
    const std::vector<uint64_t> numbers = Numbers(registry);
    connection = registry.Start(kPrefix + std::to_string(numbers.empty() ? 1 : numbers.back() + 1),
                                ServeJob);
  }
  return AskSession(call, connection, call.request());
}

ToolAnswer CallJob(Call& call) {
  if (call["action"] == "list")
    return Conclude([&] { return Result{{"jobs", DescribeAll(call)}}; });
  if (call["job"].is_null())
    throw InvalidArguments{"\"job\" is required, except to list the jobs."};
  const std::string job = call["job"];
  const bool is_name = job.starts_with(kPrefix) && job.size() < 32 &&
                       job.find_first_not_of("0123456789", kPrefix.size()) == std::string::npos;
  const Fd connection = is_name ? ConnectToSession(job) : Fd();
  if (connection.get() >= 0) return AskSession(call, connection, call.request());
  Fail("there is no job \"" + job.substr(0, 40) +
       "\". The action \"list\" shows those that are running and the last 16 that ended; none "
       "survives a stop of the sandbox.");
}

}  // namespace splox::jail
