#include "supervisor/tools/native/compute_download.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/config_advice.h"
#include "base/descriptors.h"
#include "base/names.h"
#include "base/percent.h"
#include "jail/protocol/tree/records.h"
#include "rpc/direct_pipe.h"
#include "rpc/run_event.h"
#include "supervisor/store/download_links.h"
#include "supervisor/tools/native/targets.h"
#include "supervisor/tools/native/worker_tool.h"

namespace splox {
namespace {

// Has the sandbox, or the target that the arguments name, write the file to `pipe`.
Task<ToolResult> SendDownload(ssh::Relays& relays, Run& run, const Json& arguments, Fd pipe) {
  const Json request{{"path", arguments.at("path")},
                     {"most_bytes", Artifacts::kMostBytesEach},
                     {"target", arguments.at("target")}};
  if (NamesAnotherMachine(request)) {
    co_return co_await CallOnTarget(relays, run, "compute_download", request, 0, std::move(pipe));
  }
  std::vector<Fd> attached;
  attached.push_back(std::move(pipe));
  co_return co_await CallInWorker(run, "compute_download", request, std::move(attached));
}

Json LinkToArtifact(const DownloadParts& parts, const ArtifactRecord& record, int64_t seconds) {
  if (!parts.shares.has_gateway()) {
    return {{"url", nullptr},
            {"expires_in_seconds", nullptr},
            {"message",
             "The file is kept as an artifact, but has no URL, since this node serves no HTTP. Its "
             "operator can add [gateway] to the config." +
                 std::string(kRestartAdvice)}};
  }
  const std::string token =
      AddDownloadLink(parts.database, record.id, NowMilliseconds() + seconds * 1000);
  return {{"url", parts.shares.UrlOf(token) + ToPercent(record.name)},
          {"expires_in_seconds", seconds}};
}

}  // namespace

Task<ToolResult> ComputeDownload(DownloadParts parts, Run& run, const Json& arguments) {
  parts.space.RequireReserve();
  Pipe pipe = MakePipe();
  rpc::WidenPipe(pipe.read);
  auto answered = SendDownload(parts.relays, run, arguments, std::move(pipe.write))
                      .Promise()
                      .eagerlyEvaluate(nullptr);
  Artifacts& artifacts = parts.artifacts;
  const Artifacts::Unnamed file = co_await artifacts.Collect(std::move(pipe.read));
  const ToolResult answer = co_await answered;
  if (!answer.ok()) co_return answer;

  const ArtifactRecord record{.id = RandomId(6),
                              .run = run.id(),
                              .sandbox_name = run.sandbox().name(),
                              .name = tree::NameOfCopy(arguments.at("path").get<std::string>()),
                              .bytes = file.bytes,
                              .created_at = NowMilliseconds()};
  artifacts.Keep(file, record);
  const std::string kept = ObjectText({{"artifact", EncodeJsonString(record.id)},
                                       {"name", EncodeJsonString(record.name)},
                                       {"bytes", std::to_string(record.bytes)}});
  if (run.events() && !run.ended()) {
    const std::string type = EncodeJsonString(rpc::NameOf(rpc::EventType::kArtifact));
    run.events()->Append({WithMember(kept, "type", type)});
  }
  Json result = LinkToArtifact(parts, record, arguments.at("expires_in_seconds"));
  result["filename"] = record.name;
  result.update(ParseJson(kept));
  co_return ToolResult::Value(Dump(result));
}

}  // namespace splox
