// The requests that the supervisor sends to a tool host, and their JSON. "Supervisor to tool host"
// in docs/internals/protocols.md describes the replies.
//
// The structs only borrow their text, so call Encode() in the statement that builds the struct. A
// field whose name ends in `_json` must be valid JSON, and is sent exactly as it is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "toolhost/tool.h"

namespace splox::toolhost {

// The kind of a request, which is sent as its "op".
enum class Op : uint8_t {
  kScan,
  kDescribe,
  kCall,
  kBefore,
  kAfter,
  kHooks,
  kActors,
  kAgent,
  kAgents,
  kMethods,
  kMethod,
  kSkills,
  kEvals,
  kEvalPlan,
  kEval,
  kEvalScore,
  kPackage,
  kPackageCall,
  kFiles,
  kCheck,
};

// Encodes a request that has no fields: kActors, kAgents, kEvals or kFiles.
std::string EncodeRequest(Op op);

// Lists the harness's tool files and hooks.
struct ScanRequest {
  std::string Encode() const;

  bool is_idle = false;  // An idle scan does not wait for dependencies to be installed.
};

// Imports one tool file, and lists its tools.
struct DescribeRequest {
  std::string Encode() const;

  std::string_view file;
};

// Calls one of the harness's own tools.
struct CallRequest {
  std::string Encode() const;

  std::string_view file;
  std::string_view function;
  std::string_view args_json;
  bool for_model = false;
};

// Asks hooks/tools.py whether a tool call may run.
struct BeforeHookRequest {
  std::string Encode() const;

  std::string_view turn_json;
  std::string_view call_json;
};

// Shows hooks/tools.py how a tool call ended.
struct AfterHookRequest {
  std::string Encode() const;

  std::string_view turn_json;
  std::string_view call_json;
  const ToolResult& result;
};

// Asks the hooks of the agent loop.
struct LoopHooksRequest {
  std::string Encode() const;

  std::string_view points;  // The names of the hook points, separated by spaces.
  std::string_view turn_json;
  std::string_view given_json;
};

// Gets an agent's declaration. Each field may be empty.
struct AgentRequest {
  std::string Encode() const;

  std::string_view program;
  std::string_view name;
  std::string_view asked_json;
  std::string_view overrides_json;
};

// Lists the methods of an agent's class that are tools.
struct MethodsRequest {
  std::string Encode() const;

  std::string_view source;
};

// Calls such a method.
struct MethodRequest {
  std::string Encode() const;

  // Leaves out the "op", for a method that runs in the process which waits for the agent.
  std::string EncodeCall() const;

  std::string_view source;
  std::string_view tool;
  std::string_view args_json;
};

// Describes the named skills.
struct SkillsRequest {
  std::string Encode() const;

  std::vector<std::string> names;
};

// Reads an eval case, and gets a time limit for each attempt at it.
struct EvalPlanRequest {
  std::string Encode() const;

  std::string_view name;
  double timeout_seconds = 0;
  std::string_view draft_json;
};

// Makes one attempt at an eval case.
struct EvalRequest {
  std::string Encode() const;

  std::string_view case_json;
  size_t number = 0;
  std::string_view provider;
  std::string_view model;
};

// Scores all the attempts at an eval case.
struct EvalScoreRequest {
  std::string Encode() const;

  std::string_view name;
  std::string_view case_json;
  std::string_view attempts_json;
};

// Imports a package, and lists its tools.
struct PackageRequest {
  std::string Encode() const;

  std::string_view folder;
};

// Calls a tool of a package.
struct PackageCallRequest {
  std::string Encode() const;

  std::string_view folder;
  std::string_view tool;
  std::string_view args_json;
  std::string_view settings_json;
};

// Finds the mistakes in one file of the harness. The lists hold the keys of the tenant's config.
struct CheckRequest {
  std::string Encode() const;

  std::string_view file;
  std::string_view tenant;
  std::vector<std::string> providers;
  std::vector<std::string> endpoints;
  std::vector<std::string> mcp;
};

}  // namespace splox::toolhost
