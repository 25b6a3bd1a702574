#include "lift/clang/clang.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/ThreadPool.h>
#include <llvm/TargetParser/Host.h>

#include "lift/clang/files.hpp"
#include "lift/clang/flags.hpp"
#include "lift/clang/handlers.hpp"
#include "lift/clang/library_calls.hpp"
#include "lift/clang/markers.hpp"
#include "lift/clang/names.hpp"

namespace systole::detail::lift::tool {
namespace {

/// What Clang takes library/prelude.hpp to be called. No such file exists.
constexpr const char* kPrelude = "/<systole>/prelude.hpp";

struct LibraryFile {
  std::string_view name, text;
};

std::vector<LibraryFile> library_files() {
  return {
#include "lift_library.inc"
  };
}

std::string find_clang() {
  const char* chosen = std::getenv("SYSTOLE_CLANG");
  const bool is_chosen = chosen != nullptr && *chosen != 0;
  if (!is_chosen && llvm::sys::fs::can_execute(SYSTOLE_CLANG)) return SYSTOLE_CLANG;
  const auto found = llvm::sys::findProgramByName(is_chosen ? chosen : "clang-19");
  if (found && llvm::sys::fs::can_execute(*found)) return *found;
  if (is_chosen) fail("cannot run {}, which SYSTOLE_CLANG names; set it to a Clang 19", chosen);
  fail("cannot find Clang 19; install clang-19, or set SYSTOLE_CLANG to its path");
}

struct ClangJob {
  std::string source;
  /// Of the files that it writes, without their extensions.
  std::string stem;
  std::vector<std::string> arguments;
  int status = 0;
};

ClangJob make_job(const SourceFile& source, const std::string& stem,
                  const std::vector<std::string>& more) {
  ClangJob job{source.path, stem, clang_flags(source.path, source.flags)};
  job.arguments.insert(job.arguments.end(), more.begin(), more.end());
  const bool looks_like_flag = source.path.starts_with('-') || source.path.starts_with('@');
  job.arguments.insert(job.arguments.end(),
                       {"-o", stem + ".bc", (looks_like_flag ? "./" : "") + source.path});
  return job;
}

ClangJob library_job(const LibraryFile& file, const std::string& stem) {
  const std::string path = stem + std::filesystem::path(file.name).extension().string();
  write_file(path, fmt::format("#line 1 \"<systole>/{}\"\n{}", file.name, file.text));
  return make_job({path, {"-std=c++17"}}, stem, {"-fno-builtin"});
}

/// library/containers.cpp takes Clang a while, so it is compiled only for sources that call it.
bool needs_containers(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    const std::string name = function.isDeclarationForLinker() ? demangled(function) : "";
    return llvm::any_of(std::array{"std::__cxx11::basic_string<char", "std::_Rb_tree_",
                                   "std::__detail::_List_node_base"},
                        [&](const char* start) { return name.starts_with(start); });
  });
}

void run(std::vector<ClangJob>& jobs) {
  const std::string clang = find_clang();
  llvm::DefaultThreadPool pool;
  for (ClangJob& job : jobs) {
    pool.async([&] {
      std::vector<llvm::StringRef> command{clang};
      command.insert(command.end(), job.arguments.begin(), job.arguments.end());
      job.status = llvm::sys::ExecuteAndWait(clang, command);
    });
  }
  pool.wait();
  for (const ClangJob& job : jobs) {
    if (job.status != 0)
      fail("{} could not compile {}; mend the errors above, or the flags", clang, job.source);
  }
}

std::unique_ptr<llvm::Module> load(llvm::LLVMContext& context, const ClangJob& job) {
  const std::string bitcode = read_file(job.stem + ".bc");
  auto module = llvm::parseBitcodeFile({bitcode, job.source}, context);
  if (!module) {
    fail("cannot read what Clang made of {} ({}); set SYSTOLE_CLANG to a Clang 19", job.source,
         llvm::toString(module.takeError()));
  }
  for (llvm::GlobalVariable& global : (*module)->globals()) {
    if (global.isDeclaration() || (global.isConstant() && global.hasPrivateLinkage())) continue;
    global.addAttribute(kOwnSymbol, symbol_of(global));
    if (global.hasLocalLinkage())
      global.addAttribute(kOwnFile, std::filesystem::path(job.source).filename().string());
  }
  return std::move(*module);
}

void link(llvm::Module& whole, std::unique_ptr<llvm::Module> part, unsigned flags = 0) {
  std::string errors;
  whole.getContext().setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* diagnostic, void* text) {
        if (diagnostic->getSeverity() != llvm::DS_Error) return;
        llvm::raw_string_ostream stream(*static_cast<std::string*>(text));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        diagnostic->print(printer);
      },
      &errors);
  const std::string name = part->getModuleIdentifier();
  const bool failed = llvm::Linker::linkModules(whole, std::move(part), flags);
  whole.getContext().setDiagnosticHandlerCallBack(nullptr);
  if (failed) fail("cannot link {} with the other sources: {}", name, errors);
}

std::unique_ptr<llvm::Module> load_all(llvm::LLVMContext& context, llvm::ArrayRef<ClangJob> jobs) {
  std::unique_ptr<llvm::Module> whole = load(context, jobs.front());
  for (const ClangJob& job : jobs.drop_front()) link(*whole, load(context, job));
  return whole;
}

/// The rules all have one target. No colon of the target's own is followed by a space.
std::string merged_rules(llvm::ArrayRef<ClangJob> jobs) {
  std::vector<std::string> parts;
  for (const ClangJob& job : jobs) {
    std::string rule = llvm::StringRef(read_file(job.stem + ".d")).rtrim('\n').str();
    if (const std::size_t at = rule.find(kPrelude); at != std::string::npos)
      rule.erase(at, std::strlen(kPrelude));
    parts.push_back(parts.empty() ? rule : rule.substr(rule.find(": ") + 1));
  }
  return fmt::format("{}\n", fmt::join(parts, " \\\n"));
}

}  // namespace

CompiledSources compile(llvm::LLVMContext& context, const std::vector<SourceFile>& sources,
                        const std::string& output) {
  if (const std::string host = llvm::sys::getProcessTriple(); !host.starts_with("x86_64-")) {
    fail("lifting needs an x86-64 host, and this is {}; lift to a .mlir file on such a host", host);
  }
  llvm::SmallString<128> folder;
  if (const auto error = llvm::sys::fs::createUniqueDirectory("systole-lift", folder))
    fail("cannot make a temporary folder: {}; check TMPDIR", error.message());
  const auto remove = llvm::make_scope_exit([&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder.c_str(), ignored);
  });

  std::vector<ClangJob> jobs;
  const auto next_stem = [&] { return fmt::format("{}/{}", folder.c_str(), jobs.size()); };
  const std::string prelude = fmt::format("{}/prelude.hpp", folder.c_str());
  for (SourceFile source : sources) {
    if (!source.path.ends_with(".c")) {
      source.flags.insert(source.flags.begin(),
                          {"-Xclang", "-remap-file", "-Xclang",
                           fmt::format("{};{}", kPrelude, prelude), "-include", kPrelude});
    }
    if (!llvm::sys::fs::exists(source.path)) fail("there is no source file {}", source.path);
    const std::string stem = next_stem();
    jobs.push_back(make_job(source, stem, {"-MD", "-MF", stem + ".d", "-MQ", output}));
  }
  for (const LibraryFile& file : library_files()) {
    if (file.name == "prelude.hpp") {
      write_file(prelude, std::string(file.text));
    } else if (file.name.ends_with(".c")) {
      jobs.push_back(library_job(file, next_stem()));
    }
  }
  run(jobs);

  // One source may only refer to a type that another defines.
  context.enableDebugTypeODRUniquing();
  const auto own = llvm::ArrayRef(jobs).take_front(sources.size());
  const auto library = llvm::ArrayRef(jobs).drop_front(sources.size());
  CompiledSources compiled{load_all(context, own), merged_rules(own)};
  std::unique_ptr<llvm::Module> definitions = load_all(context, library);
  const auto link_library = [&](std::string_view name) {
    const std::vector<LibraryFile> files = library_files();
    std::vector<ClangJob> more{library_job(*std::ranges::find(files, name, &LibraryFile::name),
                                           fmt::format("{}/{}", folder.c_str(), name))};
    run(more);
    link(*compiled.module, load(context, more[0]), llvm::Linker::LinkOnlyNeeded);
  };
  // Only later does anything use what is declared here, and the linker brings just what is
  // declared.
  if (llvm::any_of(*compiled.module, catches)) {
    compiled.module->getOrInsertGlobal(kWithheld, llvm::Type::getInt8Ty(context));
    link_library("exceptions.cpp");
  }
  if (needs_containers(*compiled.module)) {
    llvm::Type* pointer = llvm::PointerType::getUnqual(context);
    compiled.module->getOrInsertFunction("__systole_destroy_tree", llvm::Type::getVoidTy(context),
                                         pointer, pointer, pointer);
    link_library("containers.cpp");
  }
  restore_library_calls(*compiled.module);
  link(*compiled.module, std::move(definitions), llvm::Linker::LinkOnlyNeeded);
  return compiled;
}

}  // namespace systole::detail::lift::tool
