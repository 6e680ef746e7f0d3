//! Generates the protobuf bindings. protox stands in for `protoc`, so none need be installed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["observer.proto"], ["proto"])?;
    Ok(prost_build::Config::new().bytes(["."]).compile_fds(descriptors)?)
}
