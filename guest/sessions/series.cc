#include "guest/sessions/series.h"

#include <algorithm>
#include <random>

namespace splox::jail {
namespace {

std::vector<uint64_t> Numbers(const Series& series, const Registry& registry) {
  std::vector<uint64_t> numbers;
  for (const std::string& name : registry.Names(std::string(series.prefix)))
    numbers.push_back(strtoull(name.c_str(), nullptr, 10));
  std::ranges::sort(numbers);
  return numbers;
}

std::string NameOf(const Series& series, uint64_t number) {
  return std::string(series.prefix) + std::to_string(number);
}

}  // namespace

Fd Series::Connect(const std::string& name) const {
  const bool is_name = name.starts_with(prefix) && name.size() < 32 &&
                       name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
  return is_name ? ConnectToSession(name) : Fd();
}

Result Series::AskAll(Call& call, const char* action) const {
  const std::vector<uint64_t> numbers = Numbers(*this, Registry());
  Result answers = Result::array();
  for (const uint64_t number : numbers) {
    Result answer = TellSession(call, NameOf(*this, number), {{action_key, action}});
    if (!answer.is_null()) answers.push_back(std::move(answer));
  }
  return answers;
}

void Series::ForgetOld(Call& call) const {
  const Result states = AskAll(call, "describe");
  size_t ended = 0;
  for (auto state = states.rbegin(); state != states.rend(); ++state) {
    if (!state->at("exit_code").is_null() && ++ended > ended_kept)
      TellSession(call, state->at(name_key), {{action_key, "forget"}});
  }
}

std::string Series::NextName(const Registry& registry) const {
  const std::vector<uint64_t> numbers = Numbers(*this, registry);
  if (!numbers.empty()) return NameOf(*this, numbers.back() + 1);
  std::random_device source;
  return NameOf(*this, std::uniform_int_distribution(100'000, 899'999)(source));
}

ToolAnswer Series::Start(Call& call, void (*serve)(Session&)) const {
  ForgetOld(call);
  Fd connection;
  {
    Registry registry;
    connection = registry.Start(NextName(registry), serve);
  }
  return AskSession(call, connection, call.request());
}

}  // namespace splox::jail
