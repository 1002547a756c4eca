#include "cli/checkpoints/changes.h"

#include <algorithm>

#include "cli/json_line.h"
#include "cli/runs/edit_diff.h"

namespace splox::cli {
namespace {

// In the order of rpc::Change::Kind.
constexpr const char* kChangeNames[] = {"added", "modified", "deleted"};

const char* NameOfChange(rpc::Change::Kind kind) {
  const auto number = static_cast<size_t>(kind);
  return number < std::size(kChangeNames) ? kChangeNames[number] : "changed";
}

}  // namespace

class ChangeList::Sink final : public rpc::ChangeSink::Server {
 public:
  explicit Sink(std::vector<Change>& changes) : changes_(changes) {}

 private:
  kj::Promise<void> take(TakeContext context) override {
    for (const auto change : context.getParams().getChanges()) {
      changes_.push_back({std::string(AsView(change.getPath())), change.getKind(), change.getNote(),
                          std::string(AsView(change.getPatch()))});
    }
    return kj::READY_NOW;
  }

  std::vector<Change>& changes_;
};

rpc::ChangeSink::Client ChangeList::NewSink() { return kj::heap<Sink>(changes_); }

std::string ChangeList::Report() {
  std::ranges::sort(changes_, {}, &Change::path);
  if (json_) {
    Json list = Json::array();
    for (const Change& change : changes_) {
      Json& entry =
          list.emplace_back(Json{{"path", change.path}, {"change", NameOfChange(change.kind)}});
      if (!patches_) continue;
      entry["note"] = OrNull(change.note);
      entry["diff"] = OrNull(change.patch);
    }
    return JsonLine(list);
  }
  if (changes_.empty())
    return path_.empty() ? "No changes.\n"
                         : OneLine("No changed file is at or below " + path_) + ".\n";
  std::vector<std::vector<std::string>> rows;
  std::string patches;
  for (const Change& change : changes_) {
    rows.push_back({NameOfChange(change.kind),
                    change.note.empty() ? change.path : change.path + " (" + change.note + ")"});
    patches += WantsColour() ? ColouredDiff(Escape(change.patch)) : Escape(change.patch);
  }
  return Table(rows) + (patches.empty() ? "" : "\n") + patches;
}

}  // namespace splox::cli
