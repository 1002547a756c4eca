#include "jail/protocol/symptoms.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <initializer_list>

#include "jail/protocol/refusals.h"

namespace splox::jail {
namespace {

// A file system with less free space than this counts as full, because it gives back a little of
// what it had reserved for the write that failed.
constexpr uint64_t kNearlyNothingBytes = 1 << 20;

bool IsFull(const char* path) {
  struct statvfs space;
  if (statvfs(path, &space) < 0) return false;
  return space.f_bavail * space.f_frsize < kNearlyNothingBytes ||
         (space.f_files > 0 && space.f_favail == 0);
}

}  // namespace

void ScanErrorOutput(std::string_view errors, Symptoms& symptoms) {
  errors.remove_prefix(errors.size() - std::min(errors.size(), kErrorTailBytes));
  const auto mentions = [errors](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases,
                               [&](auto text) { return errors.find(text) != errors.npos; });
  };
  // The phrases lack their first letters, because Go and Node do not capitalise them.
  symptoms.set_complained(!errors.empty());
  symptoms.set_of_space(mentions({"o space left on device"}));
  symptoms.set_of_open_files(mentions({"oo many open files"}));
  symptoms.set_of_processes(mentions({"esource temporarily unavailable", "annot fork",
                                      "an't start new thread", "too many processes"}));
  symptoms.set_of_network(mentions({"ould not resolve host", "emporary failure in name resolution",
                                    "emporary failure resolving", "EAI_AGAIN",
                                    "etwork is unreachable", "UnknownHostException", "ad address '",
                                    "127.0.0.1:53", "ame or service not known"}));
  symptoms.set_refusals(symptoms.refusals() | FindRefusals(errors));
}

void NoteFullness(Symptoms& symptoms) {
  symptoms.set_disk_is_full(IsFull("/"));
  symptoms.set_shm_is_full(IsFull("/dev/shm"));
}

LimitEvidence GatherLimitEvidence(const ToolCall& request, bool failed, std::string_view errors) {
  LimitEvidence limit_evidence;
  limit_evidence.set_oom_kills(request.oom_kills());
  limit_evidence.set_refused_forks(request.refused_forks());
  limit_evidence.set_asked_at(request.asked_at());
  Symptoms& symptoms = *limit_evidence.mutable_symptoms();
  symptoms.set_failed(failed);
  ScanErrorOutput(errors, symptoms);
  if (failed || symptoms.complained()) NoteFullness(symptoms);
  return limit_evidence;
}

}  // namespace splox::jail
