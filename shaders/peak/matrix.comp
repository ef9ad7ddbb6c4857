#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_bfloat16 : enable
#extension GL_EXT_float_e4m3 : enable
#extension GL_EXT_float_e5m2 : enable
// Multiplies cooperative matrices that stay in registers into several independent accumulators.
#define f16 float16_t
#define bf16 bfloat16_t
#define f32 float
#define f64 double
#define e4m3 floate4m3_t
#define e5m2 floate5m2_t
#define i8 int8_t
#define i16 int16_t
#define i32 int
#define i64 int64_t
#define u8 uint8_t
#define u16 uint16_t
#define u32 uint
#define u64 uint64_t
#define ACCUMULATOR coopmat<C_TYPE, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
layout(push_constant) uniform Inputs { uint rounds; float never; };
layout(binding = 0) readonly buffer Operands { uvec4 operands[]; };
layout(binding = 1) writeonly buffer Sink { uvec4 sink[]; };

void main() {
    const uint STRIDE = 32;
    coopmat<A_TYPE, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
    coopmat<B_TYPE, gl_ScopeSubgroup, K, N, gl_MatrixUseB> b;
    coopMatLoad(a, operands, 0, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, operands, 16, STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
    // Accumulators that started alike would be computed only once.
    ACCUMULATOR c[CHAINS];
    for (uint chain = 0; chain < CHAINS; chain++) coopMatLoad(c[chain], operands, STRIDE * chain, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
    for (uint round = 0; round < rounds; round++) { BODY }
    for (uint chain = 1; chain < CHAINS; chain++) c[0] += c[chain];
    // A condition that did not depend on the result would let the compiler move the work behind it.
    if (subgroupAny(float(c[0][0]) == never)) coopMatStore(c[0], sink, 0, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
}
