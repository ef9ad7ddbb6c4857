//! Slang's shared library, through the C calls that take slangc's own arguments.
#![allow(unsafe_code)]

use crate::support::error::{Error, Result};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

type Handle = *mut c_void;
/// Negative for a failure.
type Status = i32;

/// `ISlangBlob`, which starts with a pointer to its methods.
#[repr(C)]
struct Blob {
    methods: *const BlobMethods,
}

#[repr(C)]
struct BlobMethods {
    _query_interface: *const c_void,
    _add_reference: *const c_void,
    release: unsafe extern "system" fn(*mut Blob) -> u32,
    pointer: unsafe extern "system" fn(*mut Blob) -> *const u8,
    size: unsafe extern "system" fn(*mut Blob) -> usize,
}

/// The calls, with the types that `slang.h` and `slang-deprecated.h` give them. The library is never unloaded.
pub struct Library {
    build_tag: unsafe extern "C" fn() -> *const c_char,
    create_session: unsafe extern "C" fn(*const c_char) -> Handle,
    create_request: unsafe extern "C" fn(Handle) -> Handle,
    destroy_request: unsafe extern "C" fn(Handle),
    take_arguments: unsafe extern "C" fn(Handle, *const *const c_char, c_int) -> Status,
    compile: unsafe extern "C" fn(Handle) -> Status,
    log: unsafe extern "C" fn(Handle) -> *const c_char,
    code: unsafe extern "C" fn(Handle, c_int, c_int, *mut *mut Blob) -> Status,
}

thread_local! {
    /// A session serves one thread at a time, and takes long to start.
    static SESSION: Cell<Handle> = const { Cell::new(null_mut()) };
}

impl Library {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user has named the file as Slang's library, whose initialisers are sound, and whose calls have
        // these types. It is leaked, so they stay valid.
        let loaded = unsafe {
            libloading::Library::new(path).and_then(|library| {
                let library = Box::leak(Box::new(library));
                Ok(Self {
                    build_tag: *library.get(b"spGetBuildTagString")?,
                    create_session: *library.get(b"spCreateSession")?,
                    create_request: *library.get(b"spCreateCompileRequest")?,
                    destroy_request: *library.get(b"spDestroyCompileRequest")?,
                    take_arguments: *library.get(b"spProcessCommandLineArguments")?,
                    compile: *library.get(b"spCompile")?,
                    log: *library.get(b"spGetDiagnosticOutput")?,
                    code: *library.get(b"spGetEntryPointCodeBlob")?,
                })
            })
        };
        loaded.map_err(|cause| Error::unsupported(format!("cannot load Slang's library: {cause}")))
    }

    pub fn version(&self) -> String {
        // SAFETY: it takes nothing, and gives a static string.
        unsafe { text_of((self.build_tag)()) }
    }

    /// Starts this thread's session.
    pub fn warm_up(&self) -> Result<()> {
        if SESSION.get().is_null() {
            // SAFETY: the argument is unused, and sessions share nothing.
            SESSION.set(unsafe { (self.create_session)(std::ptr::null()) });
        }
        if SESSION.get().is_null() { Err(Error::runtime("Slang cannot start")) } else { Ok(()) }
    }

    /// The SPIR-V, if there is any, and the log.
    pub fn compile(&self, arguments: &[String]) -> Result<(Option<Vec<u8>>, String)> {
        self.warm_up()?;
        let mut owned = Vec::new();
        for argument in arguments {
            owned.push(CString::new(argument.as_str()).map_err(|_| Error::invalid("a name holds a NUL byte"))?);
        }
        let pointers: Vec<*const c_char> = owned.iter().map(|argument| argument.as_ptr()).collect();
        // SAFETY: the session is this thread's, the arguments outlive the request, and what the request owns is copied
        // before it is destroyed.
        unsafe {
            let request = (self.create_request)(SESSION.get());
            if request.is_null() {
                return Err(Error::runtime("Slang cannot start"));
            }
            let mut blob = null_mut();
            let has_code = (self.take_arguments)(request, pointers.as_ptr(), pointers.len() as c_int) >= 0
                && (self.compile)(request) >= 0
                && (self.code)(request, 0, 0, &raw mut blob) >= 0
                && !blob.is_null();
            let code = if has_code { Some(take_bytes(blob)) } else { None };
            let log = text_of((self.log)(request));
            (self.destroy_request)(request);
            Ok((code, log))
        }
    }
}

/// # Safety
/// `text` is null, or ends in a NUL byte.
unsafe fn text_of(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

/// # Safety
/// `blob` is one that Slang gave, and is not used again.
unsafe fn take_bytes(blob: *mut Blob) -> Vec<u8> {
    // SAFETY: a blob holds `size` bytes at `pointer` until it is released.
    unsafe {
        let methods = &*(*blob).methods;
        let size = (methods.size)(blob);
        let bytes =
            if size == 0 { Vec::new() } else { std::slice::from_raw_parts((methods.pointer)(blob), size).to_vec() };
        (methods.release)(blob);
        bytes
    }
}
