// What runs and tenants have spent on models.
//
// There are two kinds of record. A run's sums are deleted with its events. The *spending ledger*
// outlives runs and sandboxes, and counts only the requests that this node made, never a copy of an
// event. It stays small because a row covers a span of time, which is longer the older the row is.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rpc/spending.h"
#include "supervisor/store/sqlite/database.h"

namespace splox {

// Whom a request is charged to.
struct Payer {
  std::vector<std::string> runs;  // The run, then its parent, and so on up to the topmost.
  std::string sandbox_name;
  std::string agent;
};

// The labels of a sum. A label by which the sums are not grouped is empty.
struct SpendingLabels {
  auto operator<=>(const SpendingLabels&) const = default;  // NOLINT(modernize-use-nullptr)

  std::string tenant;
  std::string sandbox;  // Without its tenant.
  std::string agent;
  std::string provider;
  std::string model;
};

using LabelledSpending = std::vector<std::pair<SpendingLabels, rpc::Spending>>;

class SpendingStore {
 public:
  explicit SpendingStore(Database& database) : database_(database) {}

  // Adds a request that this node has made to the ledger, and to the sums of the payer's runs.
  // `usage_json` is the "usage" of its event.
  void Charge(const Payer& payer, std::string_view usage_json);

  // Counts an event in its run's sums only, because the ledger has the original of that event.
  void CountCopy(const std::string& run, std::string_view event);

  rpc::RunSpending OfRun(const std::string& run);

  // In nanodollars. `since` is a midnight in UTC, at most 31 days ago.
  int64_t OfTenant(const std::string& tenant, int64_t since);

  // The ledger's sums for the spans that end after `since`, dearest first. `by` is "model",
  // "agent", "sandbox" or "tenant". An empty `tenant` matches all. Call it through Store::Read.
  LabelledSpending Sum(int64_t since, const std::string& by, const std::string& tenant);

  // Merges one old row of the ledger into a longer span. Returns false if no row is due.
  bool MergeOldRow(int64_t now);

  // What has been charged since this object was made, by tenant, provider and model.
  const std::map<SpendingLabels, rpc::Spending>& counters() const { return counters_; }

 private:
  void Save(const std::string& run, const rpc::RunSpending& spent);
  void AddToLedger(int64_t span, int64_t time, SpendingLabels labels, const rpc::Spending& spent);
  bool AddToRow(int64_t span, int64_t start, const SpendingLabels& labels,
                const rpc::Spending& spent);
  void AddToCounters(const SpendingLabels& labels, const rpc::Spending& spent);

  Database& database_;
  std::map<SpendingLabels, rpc::Spending> counters_;
  std::map<std::string, size_t> counters_of_tenant_;
};

}  // namespace splox
