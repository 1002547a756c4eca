// Reports what an import did: for the terminal, as JSON, and in the harness's README.
#pragma once

#include "importer/plan.h"

namespace splox::importer {

class Report {
 public:
  Report(const Plan& plan, const Files& files, std::string source, std::string directory);

  std::string Text() const;
  std::string JsonLine() const;
  std::string Readme() const;

 private:
  Words Commands(const std::string& harness) const;
  std::string Findings() const;

  const Plan& plan_;
  std::string source_;
  std::string directory_;
  Words agents_;
  Words actors_;
  Words files_;
  std::set<Finding> left_out_;
};

}  // namespace splox::importer
