#include "cli/runs/run_request.h"

namespace splox::cli {

void WriteRunRequest(const Arguments& arguments, const std::string& message,
                     rpc::RunRequest::Builder request) {
  request.setMessage({message.c_str(), message.size()});
  request.setProgram(arguments.Text("--program"));
  request.setAgent(arguments.Text("--agent"));
  request.setUserId(arguments.Text("--user-id"));
  request.setChat(arguments.Text("--chat"));
  request.setProvider(arguments.Text("--provider"));
  request.setModel(arguments.Text("--model"));
  request.setTokenBudget(arguments.Count("--token-budget"));
  request.setNoCheckpoints(arguments.Has("--no-checkpoints"));
}

rpc::Run::Client StartRun(rpc::Sandbox::Client sandbox, const Arguments& arguments,
                          const std::string& message) {
  auto start = sandbox.startRunRequest();
  WriteRunRequest(arguments, message, start.initRequest());
  return start.send().getRun();
}

}  // namespace splox::cli
