#include "cli/runs/run_request.h"

#include "cli/failure.h"

namespace splox::cli {

void CheckRunLimits(const Arguments& arguments) {
  arguments.Count("--max-iterations");
  if (arguments.Has("--timeout") && arguments.Seconds("--timeout") == 0) {
    throw BadValue("--timeout", arguments.Text("--timeout"), "a duration above zero");
  }
}

void WriteRunRequest(const Arguments& arguments, const std::string& message,
                     const Attachments& attachments, rpc::RunRequest::Builder request) {
  request.setMessage({message.c_str(), message.size()});
  request.setProgram(arguments.Text("--program"));
  request.setAgent(arguments.Text("--agent"));
  request.setUserId(arguments.Text("--user-id"));
  request.setChat(arguments.Text("--chat"));
  request.setProvider(arguments.Text("--provider"));
  request.setModel(arguments.Text("--model"));
  request.setBudget(arguments.Number("--budget"));
  request.setTokenBudget(arguments.Count("--token-budget"));
  request.setNoCheckpoints(arguments.Has("--no-checkpoints"));
  WriteRunLimits(arguments, request);
  attachments.WriteTo(request);
}

rpc::Run::Client StartRun(rpc::Sandbox::Client sandbox, const Arguments& arguments,
                          const std::string& message, const Attachments& attachments) {
  auto start = sandbox.startRunRequest();
  WriteRunRequest(arguments, message, attachments, start.initRequest());
  return start.send().getRun();
}

}  // namespace splox::cli
