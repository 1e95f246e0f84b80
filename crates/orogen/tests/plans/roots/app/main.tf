terraform {
  backend "local" {}
}

data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "../net/terraform.tfstate" }
}

resource "terraform_data" "server" { input = data.terraform_remote_state.net.outputs.release }

output "release" { value = terraform_data.server.output }
