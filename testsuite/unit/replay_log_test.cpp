#include <initializer_list>
#include <stdexcept>
#include <string>
#include <utility>

#include "replay/accounts.hpp"
#include "replay/log.hpp"
#include "replay/values.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace dovetail::replay;

namespace {

/// 2024-02-13 14:05:09 UTC.
constexpr Seconds kInstant = 1707833109;

/// "id submit run limit cpus;" for each job.
std::string jobs_of(const Log& log) {
  std::string text;
  for (const LoggedJob& job : log.jobs) {
    text += job.id;
    for (const Seconds value : {job.submit, job.run, job.limit, Seconds{job.cpus}}) {
      text.append(" ").append(std::to_string(value));
    }
    text += ';';
  }
  return text;
}

std::string described(const std::vector<Remark>& remarks) {
  std::string text;
  for (const Remark& remark : remarks) text += describe(remark) + "\n";
  return text;
}

void expect(const std::string& actual, const std::string& wanted) {
  ck_assert_str_eq(actual.c_str(), wanted.c_str());
}

void expect_error(auto action, const std::string& wanted) {
  std::string message = "no error";
  try {
    action();
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  expect(message.substr(0, wanted.size()), wanted);
}

void expect_refusal(const std::string& log, const std::string& wanted) {
  expect_error([&] { parse_log(log); }, wanted);
}

}  // namespace

TEST(numbers_are_read_in_their_common_spellings) {
  for (const char* text : {"1200", "+1200", "1200.0", "1200,0", "1.2E+3", "1,200", "1 200", "1'200",
                           "1.200,0", "1,200.00"}) {
    ck_assert_msg(parse_number(text) == 1200, "%s", text);
  }
  for (const char* text : {"", "12x", "nan", "inf", "1e300", "1 2", "--1", "9223372036854775807"}) {
    ck_assert_msg(!parse_number(text), "%s", text);
  }
  ck_assert(parse_count("1.50K") == 1536);
  ck_assert(!parse_count("1.5") && !parse_count("-1") && !parse_count("4P"));
  ck_assert(parse_megabytes("1.5G") == 1536 && parse_megabytes("2048K") == 2);
}

TEST(durations_are_read_as_slurm_means_them) {
  const std::initializer_list<std::pair<const char*, Seconds>> cases = {{"90", 5400},
                                                                        {"05:30", 330},
                                                                        {"05:30.400", 330},
                                                                        {"26:00:01", 93601},
                                                                        {"1-02", 93600},
                                                                        {"1-02:03", 93780},
                                                                        {"1-02:03:04", 93784},
                                                                        {"2 days", 172800},
                                                                        {"1 day, 2:00:00", 93600},
                                                                        {"0 days 00:10:00", 600}};
  for (const auto& [text, seconds] : cases)
    ck_assert_msg(parse_duration(text, kMinute) == seconds, "%s", text);
  for (const char* text : {"1-", "1:2:3:4", "1:75:00", "soon", "01:", "-1:00"}) {
    ck_assert_msg(!parse_duration(text, kMinute), "%s", text);
  }
}

TEST(dates_are_read_in_their_common_spellings) {
  for (const char* text :
       {"2024-02-13T14:05:09", "2024-02-13 14:05:09.250", "2024/2/13 14:05:09",
        "2024-02-13T14:05:09Z", "2024-02-13T15:35:09+01:30", "2024-02-13 09:05:09 -0500",
        "13.02.2024 14:05:09", "Tue Feb 13 14:05:09 2024", "13-Feb-24 2:05:09 PM",
        "February 13th, 2024 at 2:05:09 pm", "1707833109", "1707833109000"}) {
    ck_assert_msg(parse_instant(text, DateOrder::unknown) == Instant{kInstant}, "%s", text);
  }
  for (const char* text : {"2024-02-30T10:00:00", "2024-02-13", "2024-02-13T25:00:00", "14:05:09",
                           "2024-02-13 14:05:09 CET", "45335.587", "01/02/2024 10:00:00"}) {
    ck_assert_msg(!parse_instant(text, DateOrder::unknown), "%s", text);
  }
  ck_assert(parse_instant("1970-01-01 12:00:07 AM", DateOrder::unknown) == Instant{7});
}

TEST(swf_gives_jobs_and_the_size_of_the_machine) {
  const Log log = parse_log(
      "; MaxNodes: 4\n; MaxProcs: 64 (in all)\n"
      "2 50 0 900  -1 1.5 -1 8 600 -1 1 7 3 -1 -1 -1 -1 -1\n"
      "1\t10\t0\t20\t4\t-1\t-1\t2\t60\t2048\t1\t8\t3\t-1\t-1\t-1\t-1\t-1\n");
  expect(jobs_of(log), "1 10 20 60 4;2 50 600 600 8;");
  ck_assert_int_eq(log.processors, 64);
  ck_assert_int_eq(log.jobs[0].memory_mb, 8);
  expect(log.users.all()[log.jobs[0].user], "8");
}

TEST(swf_may_have_other_separators) {
  for (const char* line : {"1;10;0;20;4;1,5;-1;2;60;-1;1;8;3;-1;-1;-1;-1;-1",
                           "1,10,0,20,4,1.5,-1,2,60,-1,1,8,3,-1,-1,-1,-1,-1",
                           "1, 10, 0, 20, 4, 1.5, -1, 2, 60, -1, 1, 8, 3, -1, -1, -1, -1, -1"}) {
    expect(jobs_of(parse_log(line)), "1 10 20 60 4;");
  }
}

TEST(swf_explains_what_it_skips) {
  const std::string rest = " -1 1 1 1 -1 -1 -1 -1 -1\n";
  const Log log =
      parse_log("1 -1 0 5 1 -1 -1 1 9" + rest + "2 0 0 0 1 -1 -1 1 9" + rest +
                "3 0 0 -1 1 -1 -1 1 9" + rest + "4 0 0 5 1 -1 -1 1 -1" + rest +
                "5 0 0 5 0 -1 -1 -1 9" + rest + "6 0 0 x 1 -1 -1 1 9" + rest + "7 0 0 5 1");
  expect(jobs_of(log), "");
  expect(described(log.skipped),
         "the submit time is unknown (line 1)\n"
         "the job has no run time (line 2, and 1 more)\n"
         "the job has no requested time (line 4)\n"
         "the job has no processors (line 5)\n"
         "field 4 is not a usable number (line 6: \"x\")\n"
         "the line is cut off, or lacks some of SWF's 18 fields (line 7)\n");
}

TEST(accounting_logs_give_one_result_however_they_were_saved) {
  for (const char* text : {
           "JobID|Submit|Elapsed|Timelimit|NCPUS\n7|2024-02-13T14:05:09|00:01:40|01:00:00|4\n",
           "NCPUS|TimelimitRaw|ElapsedRaw|Submit|JobIDRaw|\n4|60|100|1707833109|7|\n",
           "JobID|JobName|Submit|Elapsed|Timelimit|AllocTRES\n7|\"a|b|1707833109|01:40|60|cpu=4,"
           "mem=1G\n",
           "Our jobs\n\nsep=;\nJob ID;Submit;Elapsed;Time limit;CPUs\n;;;;\n7;13.02.2024 "
           "14:05:09;100,0;1:00:00;4\n",
           "JobID\tSubmit\tStart\tEnd\tTimelimit\tReqCPUS\n7\t2/13/2024 2:05:09 PM\t2/13/2024 "
           "3:00:00 PM\t2/13/2024 3:01:40 PM\t60\t4\n",
           "\"job_id\",name,submit_time,run_time,wallclock_req,processors_req\n7,\"a,"
           "\"\"b\"\"\nc\",2024-02-13 14:05:09,100.0,\"3,600\",4\n",
       }) {
    const Log log = parse_log(text);
    expect(jobs_of(log) + described(log.skipped) + described(log.notes),
           "7 1707833109 100 3600 4;");
  }
}

TEST(sacct_rows_that_are_no_finished_jobs_are_explained) {
  const Log log = parse_log(
      "JobID|State|Submit|Start|End|Timelimit|NCPUS\n"
      "1|TIMEOUT|100|100|170|1|2\n"
      "1.batch|CANCELLED|100|100|170||2\n"
      "1.0|CANCELLED|100|100|170||2\n"
      "2|CANCELLED by 5|100|None|150|1|2\n"
      "3|RUNNING|100|100|Unknown|1|2\n"
      "JobID|State|Submit|Start|End|Timelimit|NCPUS\n"
      "4|COMPLETED|100|100|110|UNLIMITED|2\n"
      "5|COMPLETED|noon|100|110|1|2\n"
      "6|COMPLETED|100|100|110|1|2|9\n"
      "7|COMPLETED|10");
  expect(jobs_of(log), "1 100 60 60 2;4 100 10 31536000 2;");
  expect(described(log.skipped),
         "the row is a step of a job (line 3, and 1 more)\n"
         "the job never started (line 5)\n"
         "the job had not ended (line 6)\n"
         "Submit is not a date with a time of day (line 9: \"noon\")\n"
         "the row has more fields than the heading (line 10)\n"
         "the row is cut off, or has too few fields (line 11: \"7\")\n");
  expect(described(log.notes),
         "the job has no time limit of its own, and is planned for a year (line 8)\n");
}

TEST(a_last_value_that_may_be_cut_off_is_pointed_out) {
  expect(described(parse_log("Submit|Elapsed|Timelimit|NCPUS\n1|1|1|12").notes),
         "the last line has no end, so its last value may be cut off (line 2: \"12\")\n");
}

TEST(jobs_arrive_when_they_are_eligible_and_then_by_id) {
  expect(jobs_of(parse_log("JobID|Submit|Eligible|Elapsed|Timelimit|NCPUS\n"
                           "8|5|9|1|1|1\n10|5|5|1|1|1\n9_10|5|5|1|1|1\n9_9|5|Unknown|1|1|1\n")),
         "9_9 5 1 60 1;9_10 5 1 60 1;10 5 1 60 1;8 9 1 60 1;");
}

TEST(memory_is_the_total_of_the_job) {
  const Log log = parse_log(
      "Submit|Elapsed|Timelimit|NCPUS|NNodes|ReqMem\n1|1|1|8|2|1Gc\n1|1|1|8|2|1Gn\n1|1|1|8|2|1G\n");
  ck_assert_int_eq(log.jobs[0].memory_mb, 8192);
  ck_assert_int_eq(log.jobs[1].memory_mb, 2048);
  ck_assert_int_eq(log.jobs[2].memory_mb, 1024);
}

TEST(the_order_of_day_and_month_is_never_guessed) {
  const std::string log = "Submit,Elapsed,Timelimit,NCPUS\n01/02/1970 00:00:00,1,1,1\n";
  expect_refusal(log, "line 2: \"01/02/1970 00:00:00\" may have the day or the month first");
  ck_assert_int_eq(parse_log(log, DateOrder::month_first).jobs[0].submit, kDay);
  ck_assert_int_eq(parse_log(log + "13/02/1970 00:00:00,1,1,1\n").jobs[0].submit, 31 * kDay);
}

TEST(a_text_that_is_no_log_is_refused_with_the_cause) {
  expect_refusal(" \n", "the log is empty");
  expect_refusal("hello\n", "line 1: this is neither SWF nor a table");
  expect_refusal("\nJobID|Submit|NCPUS\n1|1|1\n",
                 "line 2: the heading lacks Elapsed (or Start and End), Timelimit.");
  expect_refusal("JobID   Submit\n------- ------\n", "line 2: this is sacct's aligned output");
}

TEST(an_account_tree_is_read_from_either_form_of_sacctmgr) {
  for (const char* text :
       {"# saved\nCluster - 'c':Fairshare=1\nParent - 'root'\nAccount - "
        "'sci':Description='a':Fairshare=30\n"
        "Parent - 'sci'\nAccount - 'bio':Fairshare=parent\nParent - 'bio'\nUser - "
        "'ann':FairShare=5\n",
        "Account|User|Par Name|Share\nbio|ann||5\nbio||sci|parent\nroot|||1\nSci||root|30\n"}) {
    Accounts accounts = Accounts::parse(text);
    const std::size_t position = accounts.association_of("bio", "ann");
    const priority::AccountTree& tree = accounts.tree();
    ck_assert_uint_eq(tree.size(), 4);
    ck_assert(tree[position].is_user && tree[position].shares == 5);
    const priority::Association& bio = tree[tree[position].parent];
    ck_assert(bio.uses_parent && tree[bio.parent].shares == 30 && tree[bio.parent].parent == 0);
  }
}

TEST(a_broken_account_tree_is_refused_with_the_line) {
  expect_error([] { Accounts::parse("Account|ParentName\na|b\nb|a\n"); },
               "line 2: account \"b\" is not in the tree");
  expect_error([] { Accounts::parse("Account|Share\na|many\n"); }, "line 2: \"many\" is neither");
  expect_error([] { Accounts::parse("hello\n"); }, "line 1: this is neither");
}
