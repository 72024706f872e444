// What the core asks of the operating system.
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <numeric>
#include <random>

#include "base/thread_pool.hpp"
#include "platform/files.hpp"
#include "platform/memory.hpp"
#include "platform/spill_file.hpp"

namespace leanboost {
namespace {

namespace fs = std::filesystem;

// A folder whose name is not in any one code page.
class System : public testing::Test {
 protected:
  System() { fs::create_directories(folder_); }
  ~System() override { fs::remove_all(folder_); }

  [[nodiscard]] std::string folder() const {
    const std::u8string text = folder_.u8string();
    return {text.begin(), text.end()};
  }
  [[nodiscard]] auto files() const { return std::distance(fs::directory_iterator(folder_), {}); }

 private:
  fs::path folder_ = (fs::temp_directory_path() / u8"bl\u00e5 \u6885 ") +=
      std::to_string(std::random_device()());
};

TEST_F(System, AFileIsReplacedWholeUnderAnyName) {
  const std::string path = folder() + "/mod\xC3\xA8le";
  const std::string bytes("a\r\n\x1A\0b", 6);
  replace_file(path, "an older and longer text");
  replace_file(path, bytes);
  std::string read(20, ' ');
  read.resize(InputFile(path).read(read.data(), 20));
  EXPECT_EQ(read, bytes);
  EXPECT_EQ(files(), 1);
  EXPECT_THROW(replace_file(folder() + "/absent/model", bytes), std::system_error);
  EXPECT_THROW(InputFile(folder() + "/absent"), std::system_error);
}

TEST_F(System, ASpillFileKeepsItsBytesAndLeavesNothing) {
  std::vector<uint8_t> bytes(300'000);
  std::iota(bytes.begin(), bytes.end(), 0);
  {
    SpillFile file(folder(), 2 * bytes.size());
    file.write(bytes.size(), bytes.data(), bytes.size());
    file.evict();
    EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(), file.data() + bytes.size()));
  }
  EXPECT_EQ(files(), 0);
  EXPECT_THROW(SpillFile(folder() + "/absent", 1000), FileError);
}

TEST_F(System, MemoryIsAlignedAndItsAmountIsKnown) {
  for (const size_t bytes : {size_t{100}, size_t{50} << 20}) {
    auto* block = static_cast<char*>(allocate_block(bytes));
    ASSERT_NE(block, nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 256, 0U);
    block[bytes - 1] = 1;
    free_block(block, bytes);
  }
  EXPECT_GT(available_memory(), uint64_t{50} << 20);
  EXPECT_LT(available_memory(), UINT64_MAX);
}

TEST_F(System, ThreadsRunEachTaskOnce) {
  std::atomic<size_t> total = 0;
  run_tasks(4, 1000, [&](size_t task, int /*thread*/) { total += task; });
  EXPECT_EQ(total, 499'500U);
}

}  // namespace
}  // namespace leanboost
