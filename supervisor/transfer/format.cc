#include "supervisor/transfer/format.h"

#include <capnp/compat/json.h>
#include <fcntl.h>
#include <kj/encoding.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "base/descriptors.h"
#include "base/json_text.h"
#include "base/names.h"
#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/store/artifacts.h"
#include "supervisor/store/tenant_names.h"

namespace splox::archive {
namespace {

constexpr size_t kMostListedCheckpoints = 10'000, kMostLabelled = 1000;
constexpr size_t kMostListedArtifacts = 100'000;
constexpr size_t kLongestListedText = 1024;
constexpr size_t kMostLabelDigits = 15;

constexpr std::string_view kStatuses[] = {"running", "completed", "max_iterations",
                                          "stopped", "cancelled", "interrupted",
                                          "failed",  "rewound",   "timed_out"};

template <typename Root>
std::string ToJsonText(const std::string& serialized) {
  return Deserialize<Root>(serialized, [](typename Root::Reader root) {
    return ValidText(capnp::JsonCodec().encode(root).cStr());
  });
}

template <typename Root>
std::string FromJsonText(std::string_view text) {
  capnp::MallocMessageBuilder message;
  capnp::JsonCodec().decode(kj::arrayPtr(text.data(), text.size()), message.initRoot<Root>());
  return Serialize(message);
}

template <typename Value>
Value Member(std::string_view object, const char* key) {
  try {
    return ParseJson(MemberText(object, key)).get<Value>();
  } catch (...) {
    Fail(std::string("it is damaged: \"") + key + "\" is missing, or of another type");
  }
}

// None if the object lacks that list.
std::vector<std::string_view> Elements(std::string_view object, const char* key) {
  const std::string_view list = MemberText(object, key);
  return list.starts_with('[') ? ElementTexts(list) : std::vector<std::string_view>();
}

void CheckCounts(size_t checkpoints, size_t artifacts) {
  if (checkpoints > kMostListedCheckpoints || artifacts > kMostListedArtifacts) {
    Fail("an archive has at most 10,000 checkpoints and 100,000 artifacts");
  }
}

std::vector<CheckpointRecord> ReadCheckpoints(const std::vector<std::string_view>& listed) {
  std::vector<CheckpointRecord> records;
  std::set<std::string> labels;
  size_t labelled = 0;
  for (const std::string_view each : listed) {
    const CheckpointRecord record{.label = Member<std::string>(each, "label"),
                                  .reason = Member<std::string>(each, "reason"),
                                  .created_at = Member<int64_t>(each, "created_at")};
    CheckName("checkpoint", record.label);
    const std::string number =
        record.automatic() ? record.label.substr(strlen(kAutomaticPrefix)) : "1";
    if (!labels.insert(record.label).second || record.reason.size() > kLongestListedText ||
        number.empty() || number.size() > kMostLabelDigits ||
        number.find_first_not_of("0123456789") != std::string::npos) {
      Fail("it is damaged: no node makes a checkpoint like its " + Quoted(record.label));
    }
    if (!record.automatic() && ++labelled > kMostLabelled) {
      Fail("a sandbox has at most 1000 checkpoints with labels of yours");
    }
    records.push_back(record);
  }
  return records;
}

ArtifactRecord ReadListedArtifact(std::string_view text) {
  ArtifactRecord record{.id = Member<std::string>(text, "id"),
                        .run = Member<std::string>(text, "run"),
                        .name = Member<std::string>(text, "name"),
                        .bytes = Member<int64_t>(text, "bytes"),
                        .created_at = Member<int64_t>(text, "created_at")};
  CheckName("file of an artifact", record.id);
  if (record.name.size() > kLongestListedText || record.name == "." || record.name == ".." ||
      record.name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    Fail("it is damaged: the name of the artifact " + record.id + " is not that of a file");
  }
  if (record.bytes < 0 || record.bytes > Artifacts::kMostBytesEach) {
    Fail("an artifact has at most 1 GiB");
  }
  return record;
}

// Only these fields of an image pass through an archive, besides those that its head spells out.
images::Image DetailsOf(images::Image image) {
  image.clear_id();
  image.clear_layers();
  image.clear_env();
  image.clear_ends_in_fit();
  image.clear_steps();
  return image;
}

std::string EncodeDetails(const images::Image& image) {
  return kj::encodeBase64(AsData(DetailsOf(image).SerializeAsString())).cStr();
}

images::Image DecodeDetails(const std::string& text) {
  const auto bytes = kj::decodeBase64(kj::arrayPtr(text.data(), text.size()));
  images::Image image;
  if (!image.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size())))
    Fail("it is damaged: its image's details cannot be read");
  if (image.has_config()) CheckJson(image.config());
  return DetailsOf(std::move(image));
}

}  // namespace

std::string WriteHead(const Head& head) {
  CheckCounts(head.checkpoints.size(), head.artifacts.size());
  const images::Image& image = head.image;
  const Json env = std::vector(image.env().begin(), image.env().end());
  Json notes = Json::array();
  for (const Note& note : head.notes) notes.push_back({{"text", note.text}, {"time", note.time}});
  Json checkpoints = Json::array(), artifacts = Json::array();
  for (const CheckpointRecord& each : head.checkpoints) {
    checkpoints.push_back(
        {{"label", each.label}, {"reason", each.reason}, {"created_at", each.created_at}});
  }
  for (const ArtifactRecord& each : head.artifacts) {
    artifacts.push_back({{"id", each.id},
                         {"run", each.run},
                         {"name", each.name},
                         {"bytes", each.bytes},
                         {"created_at", each.created_at}});
  }
  return ObjectText({{"format", std::to_string(kVersion)},
                     {"spec", ToJsonText<rpc::SandboxSpec>(SerializeSpec(head.spec))},
                     {"notes", Dump(notes)},
                     {"checkpoints", Dump(checkpoints)},
                     {"artifacts", Dump(artifacts)},
                     {"image", Dump({{"on_host", image.on_host()},
                                     {"has_home", image.has_home()},
                                     {"env", env},
                                     {"details", EncodeDetails(image)}})}}) +
         "\n";
}

Head ReadHead(const std::string& text) {
  CheckJson(text);
  if (const int version = Member<int>(text, "format"); version < 1 || version > kVersion) {
    Fail("it has format " + std::to_string(version) + ", and this splox-node reads up to format " +
         std::to_string(kVersion) + ". Use a newer one.");
  }
  Head head{Deserialize<rpc::SandboxSpec>(FromJsonText<rpc::SandboxSpec>(MemberText(text, "spec")),
                                          ReadSpec)};
  const std::string_view image = MemberText(text, "image");
  if (!MemberText(image, "details").empty())
    head.image = DecodeDetails(Member<std::string>(image, "details"));
  head.image.set_on_host(Member<bool>(image, "on_host"));
  head.image.set_has_home(Member<bool>(image, "has_home"));
  for (const auto& entry : Member<std::vector<std::string>>(image, "env"))
    head.image.add_env(entry);
  for (const std::string_view note : Elements(text, "notes")) {
    head.notes.push_back({0, Member<int64_t>(note, "time"), Member<std::string>(note, "text")});
  }
  const auto checkpoints = Elements(text, "checkpoints"), artifacts = Elements(text, "artifacts");
  CheckCounts(checkpoints.size(), artifacts.size());
  head.checkpoints = ReadCheckpoints(checkpoints);
  std::ranges::transform(artifacts, std::back_inserter(head.artifacts), ReadListedArtifact);
  return head;
}

std::string WriteRun(const ListedRun& run) {
  const RunRecord& record = run.record;
  Json steps = Json::array();
  for (const ListedStep& each : run.steps) {
    steps.push_back({{"step", each.step},
                     {"ended_with", each.ended_with},
                     {"went_on_from", each.went_on_from}});
  }
  return WithMember(Dump({{"run", record.id},
                          {"chat", record.chat},
                          {"sandbox", WithoutTenant(record.sandbox_name)},
                          {"own", run.is_own},
                          {"parent", record.parent},
                          {"follows", record.follows},
                          {"status", record.status},
                          {"started_at", record.started_at},
                          {"finished_at", record.finished_at},
                          {"events", run.events},
                          {"steps", steps}}),
                    "request", ToJsonText<rpc::RunRequest>(record.request));
}

ListedRun ReadRun(const std::string& line) {
  CheckJson(line);
  const auto text = [&](const char* key) { return Member<std::string>(line, key); };
  const RunRecord record{.id = text("run"),
                         .chat = text("chat"),
                         .sandbox_name = text("sandbox"),
                         .request = FromJsonText<rpc::RunRequest>(MemberText(line, "request")),
                         .parent = text("parent"),
                         .follows = text("follows"),
                         .status = text("status"),
                         .started_at = Member<int64_t>(line, "started_at"),
                         .finished_at = Member<int64_t>(line, "finished_at")};
  CheckName("run", record.id);
  CheckName("chat", record.chat);
  CheckName("sandbox", record.sandbox_name.substr(record.sandbox_name.starts_with('_') ? 1 : 0));
  if (std::ranges::count(kStatuses, record.status) == 0) {
    Fail("it is damaged: a run has the status " + Quoted(record.status));
  }
  ListedRun run{record, Member<bool>(line, "own"), Member<uint64_t>(line, "events")};
  for (const std::string_view each : Elements(line, "steps")) {
    run.steps.push_back({Member<uint64_t>(each, "step"), Member<std::string>(each, "ended_with"),
                         Member<std::string>(each, "went_on_from")});
    if (run.steps.back().step > run.events || run.steps.size() > run.events + 1) {
      Fail("it is damaged: " + record.id + " has more steps than events");
    }
  }
  return run;
}

images::UnpackRequest Step(images::UnpackRequest::Step step, const std::string& name,
                           uint64_t most_bytes) {
  images::UnpackRequest request;
  request.set_step(step);
  request.set_name(name);
  request.set_most_bytes(most_bytes);
  return request;
}

Fd NewSpoolFile(const std::filesystem::path& state_dir) {
  return Open(state_dir, O_TMPFILE | O_RDWR, 0600);
}

}  // namespace splox::archive
