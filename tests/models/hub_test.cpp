#include <future>

#include "models/mock_hub.hpp"
#include "models/pretrained.hpp"

namespace systole::testing {
namespace {

namespace fs = std::filesystem;

class Hub : public ::testing::Test {
 protected:
  Hub() {
    setenv("no_proxy", "*", 1);
    options_.cache = folder_.path() / "cache";
    options_.their_cache = folder_.path() / "theirs";
    options_.first_pause = std::chrono::milliseconds(1);
    options_.tell = [this](const std::string& line) { told_ += line + '\n'; };
  }

  ModelFiles fetch(const std::string& name = "maker/tiny") const {
    ModelFiles found;
    for (const auto& entry : fs::directory_iterator(
             models::find_model(name, models::Part::model, models::find_model_files, options_)))
      found[entry.path().filename()] = read_file(entry.path());
    found.erase(".contents");
    return found;
  }

  /// Spoils the body of `file` the next so many times.
  void spoil(const std::string& file, int times, const std::function<void(MockReply&)>& how) {
    hub_.interfere = [=](const MockRequest& request, MockReply& reply) mutable {
      if (request.method == "GET" && request.path.ends_with(file) && reply.status < 300 &&
          times-- > 0)
        how(reply);
    };
  }

  void answer_all_with(const MockReply& fixed) {
    hub_.interfere = [=](const MockRequest&, MockReply& reply) { reply = fixed; };
  }

  bool has_told(std::string_view text) const { return told_.find(text) != std::string::npos; }

  TemporaryFolder folder_;
  const ModelFiles files_ = with_older_tokenizer(tiny_gpt2());
  MockHub hub_{files_};
  models::HubOptions options_{hub_.front.url()};
  std::string told_;
};

TEST_F(Hub, DownloadsOnceAndFromOneCommit) {
  EXPECT_TRUE(fetch() == files_);
  EXPECT_EQ(std::ranges::count_if(hub_.front.take_requests(),
                                  [](const MockRequest& request) {
                                    return request.path.find(MockHub::kCommit) == std::string::npos;
                                  }),
            1);
  EXPECT_TRUE(fetch() == files_);
  EXPECT_TRUE(hub_.front.take_requests().empty());
}

TEST_F(Hub, TakesTokenizerJsonAndShards) {
  const ModelFiles files = with_shards(tiny_gpt2());
  hub_.publish(files);
  EXPECT_TRUE(fetch() == files);
}

TEST_F(Hub, ATokenizerComesWithoutTheWeightsAndDoesNotStandInForThem) {
  EXPECT_EQ(models::load_tokenizer("maker/tiny", options_).size(), 320);
  EXPECT_FALSE(has_told("model.safetensors"));
  EXPECT_EQ(models::load("maker/tiny", options_).model.blocks.size(), 2);
}

TEST_F(Hub, TakesAMirrorThatDoesNotRedirectOrGiveSizes) {
  hub_.interfere = [&](const MockRequest& request, MockReply& reply) {
    if (reply.status >= 400) return void(reply = {404});
    reply = {200,
             {{"etag", "W/" + reply.headers["X-Linked-Etag"]},
              {"x-repo-commit", reply.headers["X-Repo-Commit"]}},
             files_.at(fs::path(request.path).filename())};
  };
  EXPECT_TRUE(fetch() == files_);
}

TEST_F(Hub, ASpoiledBodyNeverEntersTheCache) {
  const auto page = [](std::size_t size) {
    return [=](MockReply& reply) { reply = {200, {}, "<html>" + std::string(size, ' ')}; };
  };
  const std::pair<const char*, std::function<void(MockReply&)>> faults[] = {
      {"the transfer ended after 16 of", page(10)},
      {"the answer is longer than the file's", page(100'000)},
      {"does not have the hash", [](MockReply& reply) { reply.body.back() ^= 1; }},
      {"the transfer ended after", [](MockReply& reply) {
         reply.headers.erase("Content-Length");
         reply.body.pop_back();
       }}};
  for (const char* file : {"merges.txt", "model.safetensors"}) {
    for (const auto& [cause, how] : faults) {
      remove_all(options_.cache);
      spoil(file, 1000, how);
      EXPECT_ERROR(cause, fetch()) << file;
      EXPECT_FALSE(exists(options_.cache / "hub/maker--tiny"));
      spoil(file, 0, how);
      EXPECT_TRUE(fetch() == files_) << file << ": " << cause;
    }
  }
}

TEST_F(Hub, APageInPlaceOfTheHubIsNamed) {
  answer_all_with({200, {{"ETag", "\"5f3a\""}}, "<html>Sign in</html>"});
  EXPECT_ERROR("it is not from a hub", fetch());
}

TEST_F(Hub, ADroppedTransferGoesOnWhereItStopped) {
  spoil("model.safetensors", 8, [](MockReply& reply) { reply.body.resize(1000); });
  EXPECT_TRUE(fetch() == files_);
  EXPECT_EQ(hub_.storage.take_requests().back().first_byte, 8000);
  EXPECT_TRUE(has_told("the transfer ended after 8000 of 53504 bytes; trying again"));
}

TEST_F(Hub, ALaterCallKeepsWhatAFailedOneGot) {
  options_.attempts = 1;
  spoil("model.safetensors", 1, [](MockReply& reply) { reply.body.resize(1000); });
  EXPECT_ERROR("cannot download model.safetensors of maker/tiny", fetch());
  told_.clear();
  EXPECT_TRUE(fetch() == files_);
  EXPECT_EQ(told_, "Downloading model.safetensors of maker/tiny\n");
  EXPECT_EQ(hub_.storage.take_requests().back().first_byte, 1000);
}

TEST_F(Hub, AServerThatIgnoresTheRangeStartsTheFileAgain) {
  spoil("model.safetensors", 2, [&](MockReply& reply) {
    if (reply.status == 200) return reply.body.resize(1000);
    reply = {200, {}, files_.at("model.safetensors")};
  });
  EXPECT_TRUE(fetch() == files_);
  EXPECT_EQ(hub_.storage.take_requests().size(), 2);
}

TEST_F(Hub, AShortWaitIsAnnouncedAndALongOneRefused) {
  answer_all_with({429, {{"Retry-After", "3600"}}});
  EXPECT_ERROR("429 (too many requests); try again in 3600 seconds", fetch());
  answer_all_with({429, {{"RateLimit", "\"resolvers\";r=0;t=280"}}});
  EXPECT_ERROR("try again in 280 seconds", fetch());
  answer_all_with({503});
  EXPECT_ERROR("status 503; check the network", fetch());

  spoil("vocab.json", 1,
        [](MockReply& reply) { reply = {429, {{"Retry-After", "1"}}, "Slow down"}; });
  EXPECT_TRUE(fetch() == files_);
  EXPECT_TRUE(has_told("429 (too many requests); trying again in 1 s"));
}

TEST_F(Hub, TheTokenGoesToTheHubAlone) {
  options_.token = "hf_secret";
  fetch();
  const auto front = hub_.front.take_requests(), storage = hub_.storage.take_requests();
  EXPECT_EQ(std::ranges::count(front, "Bearer hf_secret", &MockRequest::authorization),
            front.size());
  ASSERT_EQ(storage.size(), 1);
  EXPECT_EQ(storage[0].authorization, "");
}

TEST_F(Hub, AWrongNameOrModelIsNamedBeforeAnyWeightsAreFetched) {
  for (const char* name : {"../maker", "maker/..", "a/b/c", "/tiny", "maker/$(tiny)"})
    EXPECT_ERROR("a model's name is like", fetch(name));
  EXPECT_ERROR("check the name, and for a private or gated model set HF_TOKEN",
               fetch("maker/other"));
  ModelFiles files = files_;
  files.erase("model.safetensors");
  hub_.publish(files);
  EXPECT_ERROR("maker/tiny has no model.safetensors", fetch());
  files = files_;
  files["config.json"] = R"({"model_type": "mamba"})";
  hub_.publish(files);
  EXPECT_ERROR("has model_type = \"mamba\"", fetch());
  EXPECT_TRUE(hub_.storage.take_requests().empty());
}

TEST_F(Hub, ANameFromTheServerCannotLeaveTheCache) {
  ModelFiles files = with_shards(tiny_gpt2());
  files["stray"] = "content";
  for (const std::string& name :
       {std::string("../../../../stray"), (folder_.path() / "stray").native()}) {
    files["model.safetensors.index.json"] =
        nlohmann::json{{"weight_map", {{"wte.weight", name}}}}.dump();
    hub_.publish(files);
    EXPECT_ERROR("which is not a file beside its index", fetch());
    EXPECT_FALSE(exists(folder_.path() / "stray"));
  }
  hub_.interfere = [](const MockRequest&, MockReply& reply) {
    reply.headers["X-Linked-Etag"] = "../../..";
  };
  EXPECT_ERROR("it is not from a hub", fetch());
}

TEST_F(Hub, OfflineItUsesEitherCacheAndAsksNothing) {
  options_.offline = true;
  EXPECT_ERROR("HF_HUB_OFFLINE forbids downloading", fetch());
  write_model(folder_, "theirs/models--maker--tiny/snapshots/1234", tiny_gpt2());
  write_model(folder_, "theirs/models--maker--tiny/refs", {{"main", "1234"}});
  EXPECT_TRUE(fetch() == tiny_gpt2());
  EXPECT_TRUE(hub_.front.take_requests().empty());
}

TEST_F(Hub, WhatRelease01CachedServesOfflineAndIsCheckedOnline) {
  ModelFiles cut = files_;
  cut["merges.txt"].resize(100);
  const fs::path older = write_model(folder_, "cache/models/maker--tiny", cut);
  options_.offline = true;
  EXPECT_TRUE(fetch() == cut);
  options_.offline = false;
  answer_all_with({503});
  EXPECT_TRUE(fetch() == cut);
  EXPECT_TRUE(has_told("Using the unchecked copy"));
  EXPECT_EQ(hub_.front.take_requests().size(), 1);

  told_.clear();
  hub_.interfere = [](const MockRequest&, MockReply&) {};
  EXPECT_TRUE(fetch() == files_);
  EXPECT_EQ(told_, "Downloading merges.txt of maker/tiny\n");
  EXPECT_EQ(read_file(older / "merges.txt"), cut["merges.txt"]);
}

TEST_F(Hub, AFileThatWasCutInTheCacheIsFetchedAgain) {
  fetch();
  resize_file(options_.cache / "hub/maker--tiny/vocab.json", 10);
  told_.clear();
  EXPECT_TRUE(fetch() == files_);
  EXPECT_EQ(told_, "Downloading vocab.json of maker/tiny\n");
}

TEST_F(Hub, TwoCallsAtOnceDownloadOnce) {
  options_.tell = [](const std::string&) {};
  auto other = std::async(std::launch::async, [&] { return fetch(); });
  EXPECT_TRUE(fetch() == files_);
  EXPECT_TRUE(other.get() == files_);
  EXPECT_EQ(hub_.storage.take_requests().size(), 1);
}

TEST_F(Hub, ACacheThatCannotBeWrittenIsNamed) {
  folder_.write("cache", "a file");
  EXPECT_ERROR("set SYSTOLE_CACHE_DIR", fetch());
}

}  // namespace
}  // namespace systole::testing
