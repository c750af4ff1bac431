# libwilks, its dependencies and every linker recipe.

find_package(PkgConfig REQUIRED)
set(WILKS_SHARED_DEPENDENCIES sleef jansson zlib libisal libzstd minizip expat libutf8proc)
pkg_check_modules(DEPENDENCY REQUIRED ${WILKS_SHARED_DEPENDENCIES})
set(WILKS_LINK_LIBRARIES ${DEPENDENCY_LIBRARIES} readstat m pthread)

# These are linked in and hidden, so that their error hooks and short names (beta, df, sign) never meet the host's.
find_library(RMATH_ARCHIVE libRmath.a REQUIRED)
find_library(GSL_ARCHIVE libgsl.a REQUIRED)
find_library(GSL_CBLAS_ARCHIVE libgslcblas.a REQUIRED)

find_path(DRAGONBOX_INCLUDE dragonbox/dragonbox.h PATH_SUFFIXES dragonbox-1.1.3 REQUIRED)

function(wilks_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE include src)
  target_include_directories(${name} SYSTEM PRIVATE ${DEPENDENCY_INCLUDE_DIRS} ${DRAGONBOX_INCLUDE})
  target_compile_definitions(${name} PRIVATE WILKS_VERSION_TEXT="${PROJECT_VERSION}")
  set(object_targets ${object_targets} ${name} PARENT_SCOPE)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.simd.c)
list(FILTER sources EXCLUDE REGEX "\\.simd\\.c$")
wilks_add_objects(wilks_objects ${sources})

# Each *.simd.c is compiled once per instruction set; see src/numeric/simd.h.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
foreach(isa ${instruction_sets})
  wilks_add_objects(wilks_${isa} ${kernels})
  target_compile_options(wilks_${isa} PRIVATE ${${isa}_flags} -ftree-vectorize)
  target_compile_definitions(wilks_${isa} PRIVATE WK_ISA=${isa})
endforeach()

# One relocatable object holds everything. Rmath prints its warnings; --wrap sends them to src/dist instead.
# whole.o keeps internal names for the tests; in wilks.o only the public API stays global.
find_program(GNU_LINKER ld.bfd REQUIRED)
set(whole_object ${PROJECT_BINARY_DIR}/whole.o)
set(public_object ${PROJECT_BINARY_DIR}/wilks.o)
file(GENERATE OUTPUT objects.txt CONTENT "\"$<JOIN:${objects},\"\n\">\"\n")
add_custom_command(
  OUTPUT ${whole_object} ${public_object}
  COMMAND ${GNU_LINKER} -r --force-group-allocation --wrap=printf --wrap=__printf_chk -o ${whole_object} @objects.txt
          ${RMATH_ARCHIVE} ${GSL_ARCHIVE} ${GSL_CBLAS_ARCHIVE}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=wilks_* ${whole_object} ${public_object}
  DEPENDS ${object_targets} ${objects}
  COMMENT "Prelinking libwilks"
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(wilks_prelink DEPENDS ${whole_object} ${public_object})

function(wilks_add_library name type object scope)
  add_library(${name} ${type} ${object})
  add_dependencies(${name} wilks_prelink)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${name} ${scope} ${WILKS_LINK_LIBRARIES})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

wilks_add_library(wilks_static STATIC ${public_object} INTERFACE)
wilks_add_library(wilks_shared SHARED ${public_object} PRIVATE)
set_target_properties(wilks_static PROPERTIES OUTPUT_NAME wilks EXPORT_NAME static)
set_target_properties(wilks_shared PROPERTIES OUTPUT_NAME wilks EXPORT_NAME wilks VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(WILKS_TESTS)
  wilks_add_library(wilks_internal STATIC ${whole_object} INTERFACE)
  target_include_directories(wilks_internal INTERFACE ${PROJECT_SOURCE_DIR}/src)
endif()
