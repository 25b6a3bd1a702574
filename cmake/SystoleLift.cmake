# systole_lift(<target> SOURCES <file>... FUNCTIONS <name>...)
#
# Adds the sources to the target, and lifts the functions for systole::lifted. Clang reads each
# source with the include directories, the definitions and the standard that the target gives it.

if(CMAKE_VERSION VERSION_LESS 3.22)
  function(systole_lift)
    message(FATAL_ERROR "systole_lift needs CMake 3.22 or later.")
  endfunction()
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# Appends to `lines` the flags for the standard. Of several the last wins, so they ascend.
function(_systole_standard_flags target language)
  set(standards 98 11 14 17 20 23 26)
  set(suffix "++")
  if(language STREQUAL "C")
    set(standards 90 99 11 17 23)
    set(suffix "")
  endif()
  set(extensions "$<TARGET_PROPERTY:${target},${language}_EXTENSIONS>")
  set(flag "-std=$<IF:$<OR:$<STREQUAL:${extensions},>,$<BOOL:${extensions}>>,gnu,c>${suffix}")
  set(chosen "$<TARGET_PROPERTY:${target},${language}_STANDARD>")
  string(TOLOWER "${language}" feature)

  # Up to the compiler's default, a required feature adds no flag unless a standard is chosen.
  set(counts "$<BOOL:${chosen}>")
  foreach(standard IN LISTS standards)
    set(required "$<IN_LIST:${feature}_std_${standard},$<TARGET_PROPERTY:${target},COMPILE_FEATURES>>")
    string(APPEND lines
      "$<$<OR:$<STREQUAL:${chosen},${standard}>,$<AND:${counts},${required}>>:${flag}${standard}>\n")
    if(standard STREQUAL CMAKE_${language}_STANDARD_DEFAULT)
      string(PREPEND lines "${flag}${standard}\n")
      set(counts 1)
    endif()
  endforeach()
  set(lines "${lines}" PARENT_SCOPE)
endfunction()

# Writes, one on a line, the flags that `source` is compiled with. `systole lift` picks among them.
function(_systole_write_flags target source language file)
  set(lines "SHELL:${CMAKE_${language}_FLAGS}\n")
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" upper)
    string(REPLACE ">" "$<ANGLE-R>" flags "${CMAKE_${language}_FLAGS_${upper}}")
    string(APPEND lines "$<$<CONFIG:${configuration}>:SHELL:${flags}>\n")
  endforeach()
  _systole_standard_flags(${target} ${language})
  # Later compilers put a template's constraints into its symbol, and the symbols must agree.
  if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14) OR
     (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 18))
    string(APPEND lines "-fclang-abi-compat=17\n")
  endif()
  if(CMAKE_SYSROOT)
    string(APPEND lines "--sysroot=${CMAKE_SYSROOT}\n")
  endif()
  if(CMAKE_INCLUDE_CURRENT_DIR)
    string(APPEND lines "-I${CMAKE_CURRENT_BINARY_DIR}\n-I${CMAKE_CURRENT_SOURCE_DIR}\n")
  endif()

  set(properties INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS)
  set(prefixes -I -D SHELL: "")
  foreach(property prefix IN ZIP_LISTS properties prefixes)
    get_property(own SOURCE "${source}" PROPERTY ${property})
    # By way of a property, a comma in a value stays text.
    string(MD5 key "${file}${property}")
    set_property(TARGET ${target} PROPERTY SYSTOLE_${key} "${own}")
    set(own "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},SYSTOLE_${key}>>")
    set(values "$<TARGET_PROPERTY:${target},${property}>;${own}")
    if(property STREQUAL "INCLUDE_DIRECTORIES")
      set(values "${own};$<TARGET_PROPERTY:${target},${property}>")
    endif()
    set(joined "$<JOIN:$<FILTER:${values},INCLUDE,.>,\n${prefix}>")
    string(APPEND lines "$<$<NOT:$<STREQUAL:${joined},>>:${prefix}${joined}>\n")
  endforeach()
  file(GENERATE OUTPUT "${file}" CONTENT "${lines}" TARGET ${target}
       CONDITION "$<COMPILE_LANGUAGE:${language}>")
endfunction()

function(_systole_check_target target)
  if(NOT TARGET systole::lifter)
    message(FATAL_ERROR "systole_lift: this Systole was built without its lifter. Install "
                        "llvm-19-dev and clang-19, and build Systole again.")
  elseif(NOT TARGET "${target}")
    message(FATAL_ERROR "systole_lift: there is no target ${target}. Add it before this call.")
  endif()
  foreach(property TYPE IMPORTED ALIASED_TARGET SOURCE_DIR)
    get_target_property(${property} ${target} ${property})
  endforeach()
  if(IMPORTED OR ALIASED_TARGET OR TYPE MATCHES "INTERFACE_LIBRARY|UTILITY")
    message(FATAL_ERROR "systole_lift: ${target} compiles nothing. Name an executable or a library "
                        "of this project, and not an alias.")
  elseif(NOT SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "systole_lift: call it in ${SOURCE_DIR}, where ${target} is added.")
  endif()
endfunction()

function(systole_lift target)
  cmake_parse_arguments(PARSE_ARGV 1 lift "" "" "SOURCES;FUNCTIONS")
  if(DEFINED lift_UNPARSED_ARGUMENTS OR NOT DEFINED lift_SOURCES OR NOT DEFINED lift_FUNCTIONS)
    message(FATAL_ERROR
      "systole_lift: write systole_lift(<target> SOURCES <file>... FUNCTIONS <name>...)")
  endif()
  _systole_check_target("${target}")

  get_property(earlier TARGET ${target} PROPERTY SYSTOLE_LIFTS)
  list(LENGTH earlier number)
  set_property(TARGET ${target} APPEND PROPERTY SYSTOLE_LIFTS ${number})
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/systole_lifted/${target}-${number}")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    string(APPEND stem "-$<CONFIG>")
  endif()

  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(sources "")
  set(flag_files "")
  foreach(source IN LISTS lift_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    set(language CXX)
    if(source IN_LIST sources)
      continue()
    elseif(source MATCHES "\\.c$")
      set(language C)
    endif()
    if(NOT language IN_LIST languages)
      message(FATAL_ERROR "systole_lift: ${source} needs ${language} among the project's LANGUAGES.")
    endif()
    list(LENGTH sources position)
    list(APPEND sources "${source}")
    list(APPEND flag_files "${stem}-${position}.flags")
    # The directory's flags and the source's properties may still change.
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _systole_write_flags
      ${target} [==[${source}]==] ${language} [==[${stem}-${position}.flags]==])")
  endforeach()

  list(TRANSFORM lift_FUNCTIONS PREPEND "--function=" OUTPUT_VARIABLE arguments)
  list(TRANSFORM flag_files PREPEND "--native-flags=" OUTPUT_VARIABLE flag_arguments)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    # Nothing else refers to the registration, so the linker would leave it in the archive.
    string(MD5 digest "${target};${number};${lift_FUNCTIONS}")
    list(APPEND arguments "--anchor=systole_lifted_${digest}")
    target_link_options(${target} INTERFACE "LINKER:--undefined=systole_lifted_${digest}")
  endif()

  list(JOIN lift_FUNCTIONS ", " names)
  add_custom_command(OUTPUT "${stem}.cpp"
    COMMAND systole::lifter ${sources} ${arguments} ${flag_arguments}
            -o "${stem}.cpp" --depfile "${stem}.d"
    DEPENDS systole::lifter ${sources} ${flag_files} DEPFILE "${stem}.d"
    COMMENT "Lifting ${names}" VERBATIM)
  target_sources(${target} PRIVATE ${sources} "${stem}.cpp")
  if(NOT has_configurations)
    set_source_files_properties("${stem}.cpp" PROPERTIES
      SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

cmake_policy(POP)
