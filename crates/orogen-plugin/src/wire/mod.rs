//! The messages of the provider protocol, with only the fields that Orogen uses.
//! One set serves both versions, which differ in method names and in the last fields of an attribute.

mod calls;
mod schema;
mod values;

pub use calls::*;
pub use schema::*;
pub use values::*;

/// A major version of the provider protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5 = 5,
    V6 = 6,
}

impl Protocol {
    pub fn from_number(number: u64) -> Option<Self> {
        [Self::V5, Self::V6].into_iter().find(|protocol| *protocol as u64 == number)
    }
}

macro_rules! methods {
    ($($method:ident $(= $v5:literal)?,)*) => {
        /// The provider's calls, by their names in protocol 6.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Method {
            $($method,)*
        }

        impl Method {
            pub const ALL: &[Method] = &[$(Method::$method,)*];

            /// The gRPC path of the call.
            pub fn path(self, protocol: Protocol) -> &'static str {
                match (self, protocol) {
                    $((Method::$method, Protocol::V5) => methods!(@v5 $method $($v5)?),)*
                    $((Method::$method, Protocol::V6) => concat!("/tfplugin6.Provider/", stringify!($method)),)*
                }
            }
        }
    };
    (@v5 $method:ident) => { concat!("/tfplugin5.Provider/", stringify!($method)) };
    (@v5 $method:ident $v5:literal) => { concat!("/tfplugin5.Provider/", $v5) };
}

methods! {
    GetProviderSchema = "GetSchema",
    GetResourceIdentitySchemas,
    ValidateProviderConfig = "PrepareProviderConfig",
    ValidateResourceConfig = "ValidateResourceTypeConfig",
    ValidateDataResourceConfig = "ValidateDataSourceConfig",
    ValidateEphemeralResourceConfig,
    ValidateListResourceConfig,
    ConfigureProvider = "Configure",
    UpgradeResourceState,
    UpgradeResourceIdentity,
    MoveResourceState,
    ReadResource,
    PlanResourceChange,
    ApplyResourceChange,
    ImportResourceState,
    GenerateResourceConfig,
    ReadDataSource,
    ListResource,
    OpenEphemeralResource,
    RenewEphemeralResource,
    CloseEphemeralResource,
    CallFunction,
    ValidateActionConfig,
    PlanAction,
    InvokeAction,
    StopProvider = "Stop",
}

/// The call that asks a plugin to exit.
pub const SHUTDOWN_PATH: &str = "/plugin.GRPCController/Shutdown";
/// The call that streams what a plugin prints after its handshake.
pub const STDIO_PATH: &str = "/plugin.GRPCStdio/StreamStdio";
