#include "supervisor/store/spending_store.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "base/clock.h"
#include "base/json_text.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr int64_t kMinuteSpan = 60'000, kHourSpan = 60 * kMinuteSpan, kDaySpan = 24 * kHourSpan;

// The rows of this span start at zero, and stand for everything before the oldest day.
constexpr int64_t kPastSpan = 0;

struct LedgerSpan {
  int64_t length;
  int64_t kept_for;
  int64_t merged_into;
};

constexpr LedgerSpan kLedgerSpans[] = {{kMinuteSpan, 3 * kHourSpan, kHourSpan},
                                       {kHourSpan, 8 * kDaySpan, kDaySpan},
                                       {kDaySpan, 400 * kDaySpan, kPastSpan}};

// A tenant chooses the names of its sandboxes, agents and models. So once it has this many rows in
// a span, further sandboxes and agents are counted as kOtherLabel, and after that further models.
constexpr int64_t kMostRowsWithSandboxes = 1000, kMostRowsWithModels = 1200;
constexpr size_t kMostCountersOfTenant = 100;
constexpr size_t kLongestLedgerLabel = 200;
constexpr char kOtherLabel[] = "(other)";

std::string LedgerLabel(std::string_view name) {
  return ValidText(name.substr(0, kLongestLedgerLabel));
}

std::string LabelInUsage(std::string_view usage_json, const char* key) {
  const std::string_view quoted = MemberText(usage_json, key);
  return quoted.starts_with('"') ? LedgerLabel(ParseJson(quoted).get<std::string>()) : "";
}

// Reads five columns of labels and eight of counts, each in the order of its struct.
LabelledSpending::value_type ReadLedgerRow(const Database::Row& row) {
  return {{row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Text(4)},
          {row.Integer(5), row.Integer(6), row.Integer(7), row.Integer(8), row.Integer(9),
           row.Integer(10), row.Integer(11), row.Integer(12)}};
}

}  // namespace

void SpendingStore::Charge(const Payer& payer, std::string_view usage_json) {
  const rpc::Spending spent = rpc::Spending::Parse(usage_json);
  if (spent.requests == 0) return;
  const bool is_ephemeral = payer.sandbox_name.starts_with('_');
  const SpendingLabels labels{TenantOf(payer.sandbox_name),
                              is_ephemeral ? "(ephemeral)" : WithoutTenant(payer.sandbox_name),
                              LedgerLabel(payer.agent), LabelInUsage(usage_json, "provider"),
                              LabelInUsage(usage_json, "model")};
  const int64_t now = NowMilliseconds();
  database_.Transact(Database::Commit::kWritten, [&] {
    for (const std::string& run : payer.runs) {
      rpc::RunSpending sums = OfRun(run);
      if (run == payer.runs.front()) sums.own += spent;
      sums.total += spent;
      Save(run, sums);
    }
    AddToLedger(kMinuteSpan, now, labels, spent);
    if (labels.tenant.empty()) return;
    // The budget is checked before each request, so it has a table in which a day is one row.
    database_.Run(
        "INSERT INTO tenant_spending VALUES (?1, ?2, ?3) "
        "ON CONFLICT DO UPDATE SET nanodollars = nanodollars + ?3",
        {labels.tenant, now - now % kDaySpan, spent.nanodollars});
    database_.Run("DELETE FROM tenant_spending WHERE tenant = ? AND day < ?",
                  {labels.tenant, now - 40 * kDaySpan});
  });
  AddToCounters(labels, spent);
}

void SpendingStore::CountCopy(const std::string& run, std::string_view event) {
  const rpc::RunSpending before = OfRun(run);
  rpc::RunSpending after = before;
  after.Add(event);
  if (after != before) Save(run, after);
}

rpc::RunSpending SpendingStore::OfRun(const std::string& run) {
  rpc::RunSpending sums;
  database_.Run("SELECT own, total FROM run_spending WHERE run = ?", {run}, [&](auto& row) {
    sums = {rpc::Spending::Parse(row.Text(0)), rpc::Spending::Parse(row.Text(1))};
  });
  return sums;
}

// A run may outlive the record of its parent, whose row nothing would delete a second time.
void SpendingStore::Save(const std::string& run, const rpc::RunSpending& spent) {
  database_.Run(
      "INSERT INTO run_spending SELECT run, ?2, ?3 FROM events WHERE run = ?1 AND seq = 0 "
      "ON CONFLICT DO UPDATE SET own = ?2, total = ?3",
      {run, spent.own.ToJsonText(), spent.total.ToJsonText()});
}

int64_t SpendingStore::OfTenant(const std::string& tenant, int64_t since) {
  int64_t nanodollars = 0;
  database_.Run("SELECT total(nanodollars) FROM tenant_spending WHERE tenant = ? AND day >= ?",
                {tenant, since}, [&](auto& row) { nanodollars = row.Integer(0); });
  return nanodollars;
}

LabelledSpending SpendingStore::Sum(int64_t since, const std::string& by,
                                    const std::string& tenant) {
  LabelledSpending sums;
  database_.Run(
      "SELECT iif(?2 IN ('tenant', 'sandbox'), tenant, ''), iif(?2 = 'sandbox', sandbox, ''), "
      "  iif(?2 = 'agent', agent, ''), iif(?2 = 'model', provider, ''), "
      "  iif(?2 = 'model', model, ''), total(requests), total(unpriced_requests), "
      "  total(input_tokens), total(output_tokens), total(cache_read_tokens), "
      "  total(cache_write_tokens), total(reasoning_tokens), total(nanodollars) "
      "FROM spending WHERE (?1 <= 0 OR start + span > ?1) AND ?3 IN ('', tenant) "
      "GROUP BY 1, 2, 3, 4, 5 ORDER BY 13 DESC, 8 DESC",
      {since, by, tenant}, [&](auto& row) { sums.push_back(ReadLedgerRow(row)); });
  return sums;
}

bool SpendingStore::MergeOldRow(int64_t now) {
  for (const LedgerSpan& span : kLedgerSpans) {
    std::optional<LabelledSpending::value_type> old;
    int64_t start = 0;
    database_.Run(
        "SELECT tenant, sandbox, agent, provider, model, requests, unpriced_requests, "
        "  input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, "
        "  nanodollars, start FROM spending WHERE span = ? AND start < ? LIMIT 1",
        {span.length, now - span.kept_for - span.length}, [&](auto& row) {
          old = ReadLedgerRow(row);
          start = row.Integer(13);
        });
    if (!old) continue;
    const auto& [tenant, sandbox, agent, provider, model] = old->first;
    database_.Run(
        "DELETE FROM spending "
        "WHERE (span, start, tenant, sandbox, agent, provider, model) = (?, ?, ?, ?, ?, ?, ?)",
        {span.length, start, tenant, sandbox, agent, provider, model});
    AddToLedger(span.merged_into, start, old->first, old->second);
    return true;
  }
  return false;
}

void SpendingStore::AddToLedger(int64_t span, int64_t time, SpendingLabels labels,
                                const rpc::Spending& spent) {
  const int64_t start = span == kPastSpan ? 0 : time - time % span;
  if (AddToRow(span, start, labels, spent)) return;
  int64_t rows = 0;
  database_.Run("SELECT count(*) FROM spending WHERE span = ? AND start = ? AND tenant = ?",
                {span, start, labels.tenant}, [&](auto& row) { rows = row.Integer(0); });
  if (rows >= kMostRowsWithSandboxes) {
    labels.sandbox = labels.agent = kOtherLabel;
    if (AddToRow(span, start, labels, spent)) return;
  }
  if (rows >= kMostRowsWithModels) labels.model = kOtherLabel;
  database_.Run(
      "INSERT OR IGNORE INTO spending VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, 0, 0, 0, 0, 0, 0)",
      {span, start, labels.tenant, labels.sandbox, labels.agent, labels.provider, labels.model});
  AddToRow(span, start, labels, spent);
}

// Returns false if the ledger has no such row.
bool SpendingStore::AddToRow(int64_t span, int64_t start, const SpendingLabels& labels,
                             const rpc::Spending& spent) {
  database_.Run(
      "UPDATE spending SET requests = requests + ?, unpriced_requests = unpriced_requests + ?, "
      "  input_tokens = input_tokens + ?, output_tokens = output_tokens + ?, "
      "  cache_read_tokens = cache_read_tokens + ?, cache_write_tokens = cache_write_tokens + ?, "
      "  reasoning_tokens = reasoning_tokens + ?, nanodollars = nanodollars + ? "
      "WHERE (span, start, tenant, sandbox, agent, provider, model) = (?, ?, ?, ?, ?, ?, ?)",
      {spent.requests, spent.unpriced_requests, spent.input_tokens, spent.output_tokens,
       spent.cache_read_tokens, spent.cache_write_tokens, spent.reasoning_tokens, spent.nanodollars,
       span, start, labels.tenant, labels.sandbox, labels.agent, labels.provider, labels.model});
  bool is_changed = false;
  database_.Run("SELECT changes()", {}, [&](auto& row) { is_changed = row.Integer(0) > 0; });
  return is_changed;
}

void SpendingStore::AddToCounters(const SpendingLabels& labels, const rpc::Spending& spent) {
  SpendingLabels key{.tenant = labels.tenant, .provider = labels.provider, .model = labels.model};
  if (!counters_.contains(key) && ++counters_of_tenant_[key.tenant] > kMostCountersOfTenant) {
    key.model = kOtherLabel;
  }
  counters_[key] += spent;
}

}  // namespace splox
