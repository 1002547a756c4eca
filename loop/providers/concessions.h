// A *concession* is a change to our requests that a provider's refusal has called for, such as
// leaving out a setting. With concessions, an outdated model_table.h costs a request and not a run.
#pragma once

#include <functional>
#include <set>

#include "loop/json.h"
#include "loop/providers/dialect.h"
#include "loop/providers/failure.h"

namespace splox::loop {

// The concessions to one model.
class Concessions {
 public:
  // Says whether the refused request would be a different one with these traits.
  using ChangesRequest = std::function<bool(const Json& traits)>;

  // The traits that override those of the table. See Settings.
  const Json& traits() const { return traits_; }

  // Both make a concession if the failure calls for one that changes the request. The first looks
  // only for a limit on output tokens that is above the model's. The result has no `reason` yet.
  std::optional<DroppedSetting> LowerOutputLimit(const ProviderFailure& failure,
                                                 const ChangesRequest& changes_request);
  std::optional<DroppedSetting> GiveUpSetting(const ProviderFailure& failure,
                                              const ChangesRequest& changes_request);

 private:
  bool Adopt(const Json& change, const ChangesRequest& changes_request);

  Json traits_ = Json::object();
  std::set<size_t> used_rows_;
};

}  // namespace splox::loop
