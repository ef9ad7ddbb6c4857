//! SPIR-V that no front end of ours would write.

use super::*;

/// No names and no lines. One function gets a pointer to an element and another the whole buffer, and the loop
/// around `BODY` is a single block.
const ASSEMBLY: &str = r#"OpCapability Shader
OpCapability Int64
OpCapability VariablePointers
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize 8 1 1
OpDecorate %id BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%long = OpTypeInt 64 1
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %uint
%to_input = OpTypePointer Input %uint
%plain = OpTypeFunction %void
%of_word = OpTypeFunction %void %to_word %bool
%of_block = OpTypeFunction %void %to_block %uint
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%seven = OpConstant %uint 7
%far = OpConstant %long 4294967296
%always = OpConstantTrue %bool
%buffer = OpVariable %to_block StorageBuffer
%id = OpVariable %to_input Input
%put_if = OpFunction %void None %of_word
%target = OpFunctionParameter %to_word
%wanted = OpFunctionParameter %bool
%put_start = OpLabel
OpSelectionMerge %put_end None
OpBranchConditional %wanted %put %put_end
%put = OpLabel
OpStore %target %one
OpBranch %put_end
%put_end = OpLabel
OpReturn
OpFunctionEnd
%put_at = OpFunction %void None %of_block
%whole = OpFunctionParameter %to_block
%at = OpFunctionParameter %uint
%at_start = OpLabel
%chosen = OpAccessChain %to_word %whole %zero %at
%handed_on = OpFunctionCall %void %put_if %chosen %always
OpReturn
OpFunctionEnd
%main = OpFunction %void None %plain
%start = OpLabel
%i = OpLoad %uint %id
%inside = OpULessThan %bool %i %seven
%first = OpAccessChain %to_word %buffer %zero %zero
%own = OpAccessChain %to_word %buffer %zero %i
OpBranch %loop
%loop = OpLabel
%round = OpPhi %uint %zero %start %next %loop
%next = OpIAdd %uint %round %one
BODY
%goes_on = OpULessThan %bool %next %seven
OpLoopMerge %end %loop None
OpBranchConditional %goes_on %loop %end
%end = OpLabel
OpReturn
OpFunctionEnd"#;

#[test]
fn ready_spirv_is_followed_through_calls_and_copies_or_else_noted() {
    let cases = [
        ("%call = OpFunctionCall %void %put_if %own %inside", "ok", ""),
        ("%call = OpFunctionCall %void %put_if %own %always", "wrong", "1.spv: store out of bounds: `a` at index 7,"),
        ("%call = OpFunctionCall %void %put_at %buffer %round", "ok", ""),
        ("%call = OpFunctionCall %void %put_at %buffer %next", "wrong", "`a` at index 7, of length 7"),
        ("OpCopyMemory %first %own", "suspect", "load out of bounds"),
        ("OpCopyMemory %own %first", "wrong", "store out of bounds"),
        ("%p = OpAccessChain %to_word %buffer %zero %far\nOpStore %p %one", "wrong", "at index 4294967296,"),
        ("%p = OpAccessChain %to_word %buffer %zero %round\nOpStore %p %one", "ok", ""),
        ("%p = OpSelect %to_word %inside %own %first\nOpStore %p %one", "ok", ""),
    ];
    let sandbox = Sandbox::new();
    for (number, (body, ..)) in cases.iter().enumerate() {
        sandbox.write("k.txt", ASSEMBLY.replace("BODY", body));
        let arguments = ["--target-env", "vulkan1.1", "k.txt", "-o", &format!("{number}.spv")];
        finish(sandbox.program("spirv-as").args(arguments)).expect(0);
    }
    let experiment = "[sweep]\nn = { from = 0, to = 7 }\n[kernel]\nsource = '${n}.spv'\nbind = { 0 = 'a' }\n\
        [buffers]\na = { type = 'u32', length = 7 }\n[measure]\nmax_time_s = 0";
    assert_cases(sandbox.write("e.toml", experiment), &cases[..8]);
    let rows = sandbox.measure(&experiment.replace("from = 0, to = 7", "from = 8, to = 8"), 0);
    assert!(rows[0]["notes"].contains("bounds are not checked in full: the shader chooses between pointers"));
}
