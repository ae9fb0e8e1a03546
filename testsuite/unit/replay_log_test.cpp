#include <initializer_list>
#include <optional>
#include <set>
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

Log log_of(std::string_view text, const LogHints& hints = {}) {
  return parse_log(TextFile::of(text), hints);
}

Accounts accounts_of(std::string_view text) {
  Accounts accounts;
  accounts.read(TextFile::of(text));
  return accounts;
}

std::optional<Instant> instant_of(std::string_view text) {
  return DateReader(DateOrder::unknown).read(text);
}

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
  expect_error([&] { log_of(log); }, wanted);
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
  ck_assert(count_in_cell("1.50K") == 1536);
  ck_assert(!count_in_cell("1.5") && !count_in_cell("-1") && !count_in_cell("4P"));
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
    ck_assert_msg(duration_in_cell(text, kMinute) == seconds, "%s", text);
  for (const char* text : {"1-", "1:2:3:4", "1:75:00", "soon", "01:", "-1:00"}) {
    ck_assert_msg(!duration_in_cell(text, kMinute), "%s", text);
  }
}

TEST(dates_are_read_in_their_common_spellings) {
  for (const char* text :
       {"2024-02-13T14:05:09", "2024-02-13 14:05:09.250", "2024/2/13 14:05:09",
        "2024-02-13T14:05:09Z", "2024-02-13T15:35:09+01:30", "2024-02-13 09:05:09 -0500",
        "13.02.2024 14:05:09", "Tue Feb 13 14:05:09 2024", "13-Feb-24 2:05:09 PM",
        "February 13, 2024 2:05:09 pm", "2024-02-13 14:05:09 UTC", "13.2.24 14:05:09"}) {
    ck_assert_msg(instant_of(text) == Instant{kInstant}, "%s", text);
  }
  for (const char* text : {"2024-02-30T10:00:00", "2024-02-13", "2024-02-13T25:00:00", "14:05:09",
                           "2024-02-13 14:05:09 CET", "45335.587", "01/02/2024 10:00:00"}) {
    ck_assert_msg(!instant_of(text), "%s", text);
  }
  ck_assert(instant_of("1970-01-01 12:00:07 AM") == Instant{7});
  ck_assert(instant_from(1707833109000) == Instant{kInstant} && !instant_from(45335.587));
  ck_assert(DateReader(DateOrder::unknown, "Europe/Oslo").read("2024-02-13T15:05:09") ==
            Instant{kInstant});
}

TEST(a_time_that_a_spreadsheet_has_rounded_is_not_taken) {
  const Log log = log_of(
      "JobID,Submit,Elapsed,Timelimit,NCPUS\n1,1.67253E+09,00:01:00,01:00:00,1\n"
      "2,1.672531200E+09,00:01:00,01:00:00,1\n");
  expect(jobs_of(log), "2 1672531200 60 3600 1;");
  ck_assert(described(log.skipped).find("a spreadsheet has rounded it") != std::string::npos);
}

TEST(swf_gives_jobs_and_the_size_of_the_machine) {
  const Log log = log_of(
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
    expect(jobs_of(log_of(line)), "1 10 20 60 4;");
  }
}

TEST(swf_explains_what_it_skips) {
  const std::string rest = " -1 1 1 1 -1 -1 -1 -1 -1\n";
  const Log log =
      log_of("1 -1 0 5 1 -1 -1 1 9" + rest + "2 0 0 0 1 -1 -1 1 9" + rest + "3 0 0 -1 1 -1 -1 1 9" +
             rest + "4 0 0 5 1 -1 -1 1 -1" + rest + "5 0 0 5 0 -1 -1 -1 9" + rest +
             "6 0 0 x 1 -1 -1 1 9" + rest + "7 0 0 5 1");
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
    const Log log = log_of(text);
    expect(jobs_of(log) + described(log.skipped), "7 1707833109 100 3600 4;");
  }
}

TEST(sacct_rows_that_are_no_finished_jobs_are_explained) {
  const Log log = log_of(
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
  expect(described(log_of("Submit|Elapsed|Timelimit|NCPUS\n1|1|1|12").notes),
         "the last line has no end, so its last value may be cut off (line 2: \"12\")\n");
}

TEST(jobs_arrive_when_they_are_eligible_and_then_by_id) {
  expect(jobs_of(log_of("JobID|Submit|Eligible|Elapsed|Timelimit|NCPUS\n"
                        "8|5|9|1|1|1\n10|5|5|1|1|1\n9_10|5|5|1|1|1\n9_9|5|Unknown|1|1|1\n")),
         "9_9 5 1 60 1;9_10 5 1 60 1;10 5 1 60 1;8 9 1 60 1;");
}

TEST(memory_is_the_total_of_the_job) {
  const Log log = log_of(
      "Submit|Elapsed|Timelimit|NCPUS|NNodes|ReqMem\n1|1|1|8|2|1Gc\n1|1|1|8|2|1Gn\n1|1|1|8|2|1G\n");
  ck_assert_int_eq(log.jobs[0].memory_mb, 8192);
  ck_assert_int_eq(log.jobs[1].memory_mb, 2048);
  ck_assert_int_eq(log.jobs[2].memory_mb, 1024);
}

TEST(the_order_of_day_and_month_is_never_guessed) {
  const std::string log = "Submit,Elapsed,Timelimit,NCPUS\n01/02/1970 00:00:00,1,1,1\n";
  expect_refusal(log, "line 2: \"01/02/1970 00:00:00\" may have the day or the month first");
  ck_assert_int_eq(log_of(log, {.date_order = DateOrder::month_first}).jobs[0].submit, kDay);
  ck_assert_int_eq(log_of(log + "13/02/1970 00:00:00,1,1,1\n").jobs[0].submit, 31 * kDay);
}

TEST(a_text_that_is_no_log_is_refused_with_the_cause) {
  expect_refusal(" \n", "the log is empty");
  expect_refusal("hello\n", "line 1: this is neither SWF nor a table");
  expect_refusal("\nJobID|Submit|NCPUS\n1|1|1\n",
                 "line 2: the heading lacks Elapsed (or Start and End), Timelimit.");
  expect_refusal("1|ann|5|9|1|4\n", "line 1: no heading names the columns");
  expect_refusal("Submit,Elapsed,Timelimit,NCPUS\n\"1,1,1,1\n1,1,1,1\n",
                 "line 2: a quote opens here");
  expect_refusal(std::string("a\nb\0", 4), "line 2 holds a NUL byte");
  expect_refusal(std::string(TextFile::kLongestLine, 'a'),
                 "line 1 is longer than the limit of 1 MiB");
  expect_refusal("JobID   Submit\n------- ------\n", "line 2: this is sacct's aligned output");
}

TEST(delimiters_and_line_breaks_in_texts_move_no_value) {
  const std::string heading =
      "Comment|Constraints|JobID|JobName|NCPUS|Submit|SubmitLine|Elapsed|Timelimit|WorkDir\n";
  for (const char* row :
       {"|a|b|7|n|4|5|x|0:09|1|/\n", "|a|b|7|n|m||4|5|x | y | z|0:09|1|/\n",
        "|a|b|7|n|4|5|x &&\n\ny | z\n|0:09|1|/\n", "|a|b|7|n\nm|4|5|x|0:09|1|/\n"}) {
    const Log log = log_of(heading + row + row + "||8|n|2|6|x|0:09|1|/\n");
    expect(jobs_of(log) + described(log.skipped), "7 5 9 60 4;7 5 9 60 4;8 6 9 60 2;");
    expect(log.needs[log.jobs[0].needs].features, "a|b");
  }
}

TEST(sacct_may_have_any_delimiter) {
  for (const char* text :
       {"JobID^|^JobName^|^Submit^|^Elapsed^|^Timelimit^|^NCPUS\n7^|^a|b^|^5^|^9^|^1^|^4\n",
        "JobID<X>Submit<X>Elapsed<X>Timelimit<X>NCPUS\n7<X>5<X>9<X>1<X>4\n",
        "JobID,AllocTRES,ReqTRES,Submit,Elapsed,Timelimit\n7,billing=4,cpu=4,node=1,billing=1,cpu="
        "1,5,9,1\n"}) {
    expect(jobs_of(log_of(text)), "7 5 9 60 4;");
  }
}

TEST(a_row_that_can_be_read_in_two_ways_is_skipped) {
  const Log log = log_of("Submit|Elapsed|Timelimit|NCPUS|JobName|User|WorkDir\n5|9|1|4|a|b|c|d\n");
  expect(jobs_of(log) + described(log.skipped),
         "the row has more fields than the heading (line 2)\n");
}

TEST(gpus_count_once_however_they_are_given) {
  const Log log = log_of(
      "Submit|Elapsed|Timelimit|NCPUS|AllocTRES|AllocGRES\n1|1|1|1|gres/gpu:a100=2|\n"
      "1|1|1|1|gres/gpu:a100=2,gres/gpu=2|gpu:2\n1|1|1|1||gpu:a100:2\n");
  ck_assert_uint_eq(log.jobs.size(), 3);
  for (const LoggedJob& job : log.jobs) {
    ck_assert(job.gpus == 2 && log.needs[job.needs].tres.at("gres/gpu:a100") == 2);
  }
}

TEST(the_decimal_sign_is_never_guessed) {
  const std::string log = "Submit;ElapsedRaw;wallclock_req;NCPUS\n1;3.600;7.200;1\n";
  expect_refusal(log, "line 2: \"3.600\" may have a decimal sign or a mark for thousands");
  ck_assert_int_eq(log_of(log, {.decimal = Decimal::comma}).jobs[0].run, 3600);
  ck_assert_int_eq(log_of(log + "1;9;1.209.600;1\n").jobs[0].run, 3600);
  ck_assert_int_eq(log_of(log + "1;9,5;60;1\n").jobs[0].run, 3600);
  ck_assert_int_eq(log_of(log + "1;9.5;60;1\n").jobs[0].run, 4);
}

TEST(any_column_can_be_given_a_meaning) {
  const std::string text = "queued,run_time,hours,cpus,cards,ram,colour\n5,9,2,4,3,8,red\n";
  expect_refusal(text, "line 1: the heading lacks Submit, Timelimit. If a column has another name");
  LogHints hints;
  for (const char* choice : {"submit=queued", "limit=Hours:h", "gpus=cards", "memory=ram:GB"}) {
    hints.columns.push_back(parse_column_choice(choice));
  }
  const Log log = log_of(text, hints);
  expect(jobs_of(log) + described(log.notes),
         "2 5 9 7200 4;these columns are not used, unless --column names them: colour (line 1)\n");
  ck_assert(log.jobs[0].gpus == 3 && log.jobs[0].memory_mb == 8192);
  hints.columns.push_back(parse_column_choice("user=owner"));
  expect_error([&] { log_of(text, hints); },
               "line 1: --column names \"owner\", which the heading lacks");
}

TEST(a_job_with_a_count_of_nodes_alone_takes_whole_nodes) {
  const Log log = log_of(
      "job,cpu_num,node_num,submit_time,wait_time,run_time,wall_time\n7,0,3.0,5.0,6.0,9.2,60.0\n");
  expect(jobs_of(log), "7 5 9 60 3;");
  ck_assert(log.jobs[0].whole_nodes && log.jobs[0].start == 11);
}

TEST(sacct_json_is_read_in_its_old_and_new_form) {
  for (
      const std::string differing :
      {R"("state": {"current": "COMPLETED"}, "time": {"limit": 1,)",
       R"("state": {"current": ["COMPLETED"]}, "time": {"limit": {"set": true, "infinite": false, "number": 1},)"}) {
    const std::string text =
        R"({"meta": {}, "jobs": [{"job_id": 7, "array": {"job_id": 3}, "user": "ann", )" +
        differing +
        R"("submission": 5, "start": 6, "end": 15, "elapsed": 9}, "steps": [{"time": {"elapsed": 2}}],
        "tres": {"allocated": [{"type": "cpu", "name": null, "count": 4}, {"type": "gres", "name": "gpu", "count": 2}]}})";
    const Log log = log_of(text + "]}");
    expect(jobs_of(log) + described(log.notes), "7 5 9 60 4;");
    ck_assert(log.jobs[0].gpus == 2 && log.users.all()[0] == "ann");
    expect(described(log_of(text).notes),
           "the JSON ends too early, so later jobs are missing (line 2)\n");
  }
  expect_refusal("{\"nodes\": []}", "this JSON has no list of \"jobs\"");
  expect_refusal("{\"jobs\": " + std::string(100'000, '['), "line 1: this is not the JSON");
}

TEST(jobcomp_is_read_whatever_a_job_is_called) {
  const std::string line =
      "JobId=7 UserId=ann(1001) GroupId=staff(100) Name=a TimeLimit=3\nb JobState=COMPLETED "
      "Partition=p "
      "TimeLimit=1 StartTime=1970-01-01T00:00:06 EndTime=1970-01-01T00:00:15 NodeList=n NodeCnt=1 "
      "ProcCnt=4 WorkDir=/a b ReservationName= Tres=cpu=4,mem=2G Account=lab QOS=normal WcKey= "
      "Cluster=c SubmitTime=1970-01-01T00:00:05 EligibleTime=1970-01-01T00:00:05 "
      "DerivedExitCode=0:0 ExitCode=0:0 \n";
  const Log log = log_of(line + line.substr(0, 30));
  expect(jobs_of(log) + described(log.skipped),
         "7 5 9 60 4;the line is cut off, or lacks some fields of jobcomp/filetxt (line 3)\n");
  ck_assert(log.jobs[0].memory_mb == 2048 && log.users.all()[0] == "ann");
}

TEST(an_account_tree_is_read_from_either_form_of_sacctmgr) {
  for (const char* text :
       {"# saved\nCluster - 'c':Fairshare=1\nParent - 'root'\nAccount - "
        "'sci':Description='a':Fairshare=30\n"
        "Parent - 'sci'\nAccount - 'bio':Fairshare=parent\nParent - 'bio'\nUser - "
        "'ann':FairShare=5\n",
        "Account|User|Par Name|Share\nbio|ann||5\nbio||sci|parent\nroot|||1\nSci||root|30\n"}) {
    Accounts accounts = accounts_of(text);
    const AssociationFacts& ann = accounts.association_of("bio", "ann");
    const std::vector<AssociationFacts>& tree = accounts.associations;
    ck_assert_uint_eq(tree.size(), 4);
    ck_assert(ann.user == "ann" && ann.shares == 5);
    const AssociationFacts& bio = tree[ann.parent - 1];
    ck_assert(bio.uses_parent && tree[bio.parent - 1].shares == 30 &&
              tree[bio.parent - 1].parent == 1);
  }
}

TEST(limits_for_single_users_pass_down_the_tree_and_those_for_groups_do_not) {
  Accounts accounts = accounts_of(
      "Account - 'sci':Description='a: "
      "b':GrpTRES=cpu=8,gres/"
      "gpu:a100=2:MaxJobs=3:MaxWallDurationPerJob=60:DefaultQOS='long':GrpTRESMins=cpu=9\n"
      "Parent - 'sci'\nUser - 'ann':Partition='gpu':MaxJobs=1\n");
  ck_assert((accounts.associations[1].limits.group == Counts{{"cpu", 8}, {"gres/gpu:a100", 2}}));
  ck_assert_int_eq(accounts.association_of("sci", "ann", "gpu").max_jobs, 1);
  const AssociationFacts& elsewhere = accounts.association_of("sci", "ann", "cpu");
  ck_assert(elsewhere.max_jobs == 3 && elsewhere.limits.max_time == kHour &&
            elsewhere.default_qos == "long" && elsewhere.limits.group.empty());
  ck_assert(accounts.left_out == std::set<std::string>{"GrpTRESMins"});
}

TEST(a_qos_is_read_from_a_table_or_a_dump) {
  for (const char* text :
       {"Name|Priority|GraceTime|Preempt|PreemptMode|Flags|UsageFactor|MaxTRESPU|MaxJobsPU\n"
        "high|10|00:00:00|low,normal|cluster|OverPartQOS|2.000000|gres/gpu=4|5\n",
        "QOS - 'high':Description='x':Flags='OverPartQOS':MaxJobsPU=5:MaxTRESPerUser=gres/gpu=4:"
        "Preempt='low,normal':Priority=10:UsageFactor=2.000000\n"}) {
    const Accounts accounts = accounts_of(text);
    const QosFacts& qos = accounts.qos.at(0);
    ck_assert(qos.name == "high" && qos.priority == 10 && qos.usage_factor == 2 &&
              qos.overrides_partition_qos && accounts.left_out.empty());
    ck_assert((qos.preempts == Names{"low", "normal"} &&
               qos.per_user == Counts{{"gres/gpu", 4}, {kJobs, 5}}));
  }
}

TEST(a_broken_account_tree_is_refused_with_the_line) {
  expect_error([] { accounts_of("Account|ParentName\na|b\nb|a\n"); },
               "line 2: account \"b\" is not in the tree");
  expect_error([] { accounts_of("Account|Share\na|many\n"); }, "line 2: \"many\" is neither");
  expect_error([] { accounts_of("hello\n"); }, "line 1: this is neither");
}
