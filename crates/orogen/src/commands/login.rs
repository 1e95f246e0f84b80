//! `orogen login` and `orogen logout`

use clap::Args;
use orogen_addr::Dialect;
use orogen_install::{CliConfig, Network, TokenStore};
use orogen_project::Question;

use crate::command::Run;
use crate::context::Context;
use crate::flags::InputFlag;
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::ui::{InstallProgress, SUCCESS};

const TERRAFORM_DEFAULT_HOST: &str = "app.terraform.io";

#[derive(Args)]
struct Host {
    /// The registry or other host
    #[arg(value_name = "HOSTNAME")]
    host: Option<String>,
}

impl Host {
    fn open(&self, context: &Context) -> Fallible<(String, CliConfig)> {
        let dialect = context.dialect();
        let given = self.host.as_deref().or((dialect == Dialect::Terraform).then_some(TERRAFORM_DEFAULT_HOST));
        let given = given.ok_or_else(|| {
            error("A host name is required", "Name the host that the token is for, such as registry.example.com.")
        })?;
        let host = orogen_install::normalize_host(given)
            .ok_or_else(|| error("Invalid hostname", format!("{given:?} is not a host name.")))?;
        let (config, diagnostics) = CliConfig::load(&context.env, dialect);
        context.ui.check(diagnostics)?;
        Ok((host, config))
    }
}

/// Obtains an API token for a host through a browser, and saves it for later commands.
#[derive(Args)]
pub struct Login {
    #[command(flatten)]
    host: Host,
    #[command(flatten)]
    input: InputFlag,
}

impl Run for Login {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        ui.allow_input(self.input.input);
        let (host, config) = self.host.open(context)?;
        let failure = format!("Cannot log in to {host}");
        let store = config.token_store(&host).or_error(&failure)?;
        let progress = InstallProgress::new(ui);
        let network = Network::new(&config, &progress);
        let login = orogen_install::Login::start(&network, &host).or_error(&failure)?;

        let form = if matches!(store, TokenStore::File(_)) { " as plain text" } else { "" };
        let description =
            format!("The token for {host} will be kept{form} in {store}.\nOnly 'yes' will be accepted to confirm.");
        if !ui.confirm("Do you want to proceed?", &description, "In automation, set a TF_TOKEN_ variable instead.")? {
            return Err(error("Login cancelled", "No token was requested."));
        }
        let invitation =
            if login.open_browser(&context.env) { "If no browser opens, go to" } else { "In a browser, go to" };
        ui.line(format_args!("{invitation}:\n    {}\n", login.page()));
        ui.flush();

        let token = match login {
            orogen_install::Login::OAuth(flow) => flow.finish(&network).or_error(&failure)?,
            orogen_install::Login::TokenPage(_) => {
                let question = Question {
                    title: &format!("Token for {host}:"),
                    description: "Create a token on that page, and paste it here.",
                    secret: true,
                };
                let answer = ui.ask(question)?.map(|token| token.trim().to_owned());
                answer.filter(|token| !token.is_empty()).ok_or_else(|| error(&failure, "No token was given."))?
            }
        };
        config.store_token(&host, &token).or_error("Cannot save the token")?;
        ui.line(format_args!("{} The token for {host} is saved in {store}.", ui.paint(SUCCESS, "Success!")));
        Ok(Exit::SUCCESS)
    }
}

/// Removes the token that `login` saved for a host. It stays valid until the host revokes it.
#[derive(Args)]
pub struct Logout {
    #[command(flatten)]
    host: Host,
}

impl Run for Logout {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let (host, config) = self.host.open(context)?;
        if config.forget_token(&host).or_error(format!("Cannot log out of {host}"))? {
            ui.line(format_args!("{} The token for {host} has been removed.", ui.paint(SUCCESS, "Success!")));
        } else {
            ui.line(format_args!("No credentials for {host} are stored."));
        }
        Ok(Exit::SUCCESS)
    }
}
