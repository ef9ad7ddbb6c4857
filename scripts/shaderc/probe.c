// Succeeds if the shaderc that it is linked to compiles what runner needs. The calls are declared here, as a library may come
// without its headers.
#include <stdio.h>
#include <string.h>

void *shaderc_compiler_initialize(void);
void *shaderc_compile_options_initialize(void);
void shaderc_compile_options_set_source_language(void *options, int language);
void shaderc_compile_options_set_target_env(void *options, int target, unsigned version);
void *shaderc_compile_into_spv(void *compiler, const char *text, size_t size, int stage, const char *file, const char *entry, void *options);
int shaderc_result_get_compilation_status(void *result);

enum { GLSL = 0, HLSL = 1, VULKAN = 0, VULKAN_1_3 = 1 << 22 | 3 << 12, COMPUTE = 2 };

static int compiles(int language, const char *text) {
    void *options = shaderc_compile_options_initialize();
    shaderc_compile_options_set_source_language(options, language);
    shaderc_compile_options_set_target_env(options, VULKAN, VULKAN_1_3);
    void *result = shaderc_compile_into_spv(shaderc_compiler_initialize(), text, strlen(text), COMPUTE, "probe", "main", options);
    return shaderc_result_get_compilation_status(result) == 0;
}

int main(void) {
    if (!compiles(GLSL, "#version 460\n#extension GL_KHR_cooperative_matrix : require\n#extension GL_EXT_bfloat16 : require\nvoid main() {}")) {
        puts("it is older than 2025.2, and lacks bfloat16");
        return 1;
    }
    if (!compiles(HLSL, "[numthreads(1, 1, 1)] void main() {}")) {
        puts("it does not compile HLSL");
        return 1;
    }
    return 0;
}
