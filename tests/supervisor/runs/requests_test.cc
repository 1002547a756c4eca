#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <kj/exception.h>

#include "supervisor/tools/requests/request_kinds.h"
#include "toolhost/host_requests.h"

namespace splox {
namespace {

TEST(RequestKindsTest, ARequestIsRefusedToAnyoneButItsSender) {
  EXPECT_EQ(RequireAllowedRequest("sudo.run", "").kind, RequestKind::kSudoRun);
  EXPECT_EQ(RequireAllowedRequest("memory.save", "memory").kind, RequestKind::kMemorySave);
  EXPECT_EQ(RequireAllowedRequest("files.read", "mine").kind, RequestKind::kFilesRead);
  for (const auto& [name, package] : {std::pair{"sudo.run", "memory"},
                                      {"memory.save", ""},
                                      {"harness.ask", "memory"},
                                      {"files.read", ""},
                                      {"no.such", ""}}) {
    EXPECT_THROW(RequireAllowedRequest(name, package), kj::Exception) << name;
  }
}

TEST(HostRequestsTest, ArgumentsAreSentExactlyAsTheyCame) {
  const std::string call =
      toolhost::CallRequest{"a/b", "f", R"({"z":123456789012345678901234567890,"a":1})", true}
          .Encode();
  EXPECT_EQ(call, R"({"op":"call","file":"a/b","function":"f",)"
                  R"("args":{"z":123456789012345678901234567890,"a":1},"for_model":true})");
}

TEST(HostRequestsTest, TheAfterHookGetsEitherAResultOrAnError) {
  const auto encode = [](const ToolResult& result) {
    return toolhost::AfterHookRequest{"{}", "{}", result}.Encode();
  };
  EXPECT_EQ(encode(ToolResult::Value("1")), R"({"op":"after","turn":{},"call":{},"result":1})");
  EXPECT_EQ(encode(ToolResult::Error("failed", "no")),
            R"({"op":"after","turn":{},"call":{},"error":{"kind":"failed","message":"no"}})");
}

}  // namespace
}  // namespace splox
