#include "toolhost/host_requests.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace splox::toolhost {
namespace {

constexpr std::pair<Op, const char*> kOpNames[] = {
    {Op::kScan, "scan"},       {Op::kDescribe, "describe"},
    {Op::kCall, "call"},       {Op::kBefore, "before"},
    {Op::kAfter, "after"},     {Op::kHooks, "hooks"},
    {Op::kActors, "actors"},   {Op::kAgent, "agent"},
    {Op::kAgents, "agents"},   {Op::kMethods, "methods"},
    {Op::kMethod, "method"},   {Op::kSkills, "skills"},
    {Op::kEvals, "evals"},     {Op::kEvalPlan, "eval.plan"},
    {Op::kEval, "eval"},       {Op::kEvalScore, "eval.score"},
    {Op::kPackage, "package"}, {Op::kPackageCall, "package.call"},
    {Op::kFiles, "files"},     {Op::kCheck, "check"},
};

const char* NameOf(Op op) {
  return std::ranges::find(kOpNames, op, &std::pair<Op, const char*>::first)->second;
}

std::string QuotedName(Op op) { return EncodeJsonString(NameOf(op)); }

}  // namespace

std::string EncodeRequest(Op op) { return ObjectText({{"op", QuotedName(op)}}); }

std::string ScanRequest::Encode() const {
  return is_idle ? WithMember(EncodeRequest(Op::kScan), "idle", "true") : EncodeRequest(Op::kScan);
}

std::string DescribeRequest::Encode() const {
  return Dump({{"op", NameOf(Op::kDescribe)}, {"file", file}});
}

std::string CallRequest::Encode() const {
  return ObjectText({{"op", QuotedName(Op::kCall)},
                     {"file", EncodeJsonString(file)},
                     {"function", EncodeJsonString(function)},
                     {"args", args_json},
                     {"for_model", for_model ? "true" : "false"}});
}

std::string BeforeHookRequest::Encode() const {
  return ObjectText({{"op", QuotedName(Op::kBefore)}, {"turn", turn_json}, {"call", call_json}});
}

std::string AfterHookRequest::Encode() const {
  const std::string error = result.ok() ? ""
                                        : ObjectText({{"kind", EncodeJsonString(result.kind)},
                                                      {"message", EncodeJsonString(result.text)}});
  return ObjectText({{"op", QuotedName(Op::kAfter)},
                     {"turn", turn_json},
                     {"call", call_json},
                     {result.ok() ? "result" : "error", result.ok() ? result.text : error}});
}

std::string LoopHooksRequest::Encode() const {
  return ObjectText({{"op", QuotedName(Op::kHooks)},
                     {"points", EncodeJsonString(points)},
                     {"turn", turn_json},
                     {"given", given_json}});
}

std::string AgentRequest::Encode() const {
  std::string request = Dump({{"op", NameOf(Op::kAgent)}, {"program", program}, {"name", name}});
  if (!asked_json.empty()) request = WithMember(std::move(request), "asked", asked_json);
  if (overrides_json.empty()) return request;
  return WithMember(std::move(request), "overrides", overrides_json);
}

std::string MethodsRequest::Encode() const {
  return Dump({{"op", NameOf(Op::kMethods)}, {"source", source}});
}

std::string MethodRequest::Encode() const {
  return WithMember(EncodeCall(), "op", QuotedName(Op::kMethod));
}

std::string MethodRequest::EncodeCall() const {
  return ObjectText({{"source", EncodeJsonString(source)},
                     {"tool", EncodeJsonString(tool)},
                     {"args", args_json}});
}

std::string SkillsRequest::Encode() const {
  return Dump({{"op", NameOf(Op::kSkills)}, {"names", names}});
}

std::string EvalPlanRequest::Encode() const {
  return ObjectText({{"op", QuotedName(Op::kEvalPlan)},
                     {"name", EncodeJsonString(name)},
                     {"timeout", Dump(timeout_seconds)},
                     {"draft", draft_json}});
}

std::string EvalRequest::Encode() const {
  return ObjectText({{"op", QuotedName(Op::kEval)},
                     {"case", case_json},
                     {"number", std::to_string(number)},
                     {"provider", EncodeJsonString(provider)},
                     {"model", EncodeJsonString(model)}});
}

std::string EvalScoreRequest::Encode() const {
  return ObjectText({{"op", QuotedName(Op::kEvalScore)},
                     {"name", EncodeJsonString(name)},
                     {"case", case_json},
                     {"attempts", attempts_json}});
}

std::string PackageRequest::Encode() const {
  return Dump({{"op", NameOf(Op::kPackage)}, {"folder", folder}});
}

std::string PackageCallRequest::Encode() const {
  return ObjectText({{"op", QuotedName(Op::kPackageCall)},
                     {"folder", EncodeJsonString(folder)},
                     {"tool", EncodeJsonString(tool)},
                     {"args", args_json},
                     {"settings", settings_json}});
}

std::string CheckRequest::Encode() const {
  return Dump({{"op", NameOf(Op::kCheck)},
               {"file", file},
               {"tenant", tenant},
               {"providers", providers},
               {"endpoints", endpoints},
               {"mcp", mcp}});
}

}  // namespace splox::toolhost
