#include "supervisor/runs/run.h"

#include <nlohmann/json.hpp>

#include "rpc/log.h"
#include "supervisor/names.h"

namespace splox {
namespace {

constexpr size_t kMostLoggedBytes = 1 << 20;

}  // namespace

Run::Run(Site& site, std::shared_ptr<Sandbox> sandbox, std::string id, const std::string& chat)
    : site_(site),
      sandbox_(std::move(sandbox)),
      id_(std::move(id)),
      tool_host_(sandbox_->TakeToolHost()),
      token_(tool_host_ ? tool_host_->token() : RandomId(16)) {
  if (!chat.empty()) events_.emplace(site.store, id_, chat);
  if (tool_host_) tool_host_->SendOutputTo([this](std::string_view text) { LogOutput(text); });
  SetTurn("{}");
}

void Run::SetTurn(std::string_view turn) {
  Json parsed = ParseJson(turn);
  if (!parsed.is_object()) Fail("a turn is a JSON object");
  parsed["run"] = id_;
  turn_ = Dump(parsed);
}

void Run::End(const std::string& why) {
  why_ended_ = why;
  tied_.cancel(why.c_str());
  tool_host_ = nullptr;
}

void Run::LogOutput(std::string_view text) {
  if (ended() || logged_bytes_ >= kMostLoggedBytes) return;
  std::string shown(text);
  logged_bytes_ += text.size() + 64;  // Each piece also costs a record.
  if (logged_bytes_ >= kMostLoggedBytes) shown += "\n[a run logs 1 MiB at most]\n";
  if (!events_) return log::Info("tool host of ", sandbox_->name(), ": ", shown);
  // This is also called from destructors, and a throw would stop the pipe from being emptied.
  try {
    events_->Append({ObjectText({{"type", Quote("log")}, {"text", Quote(shown)}})});
  } catch (...) {
    log::Error("cannot store the output of ", id_, ": ", CurrentFailure());
  }
}

}  // namespace splox
