# Needs no provider, no network and no `init`:
#
#   orogen -chdir=examples/hello apply
#   orogen -chdir=examples/hello apply -var release=2

variable "release" {
  description = "Changing it replaces the servers, each before the old one is destroyed."
  type        = number
  default     = 1
}

variable "servers" {
  type    = list(string)
  default = ["blue", "green"]
}

resource "terraform_data" "network" {
  input = "10.0.0.0/16"
}

resource "terraform_data" "server" {
  for_each = { for position, name in var.servers : name => position }

  input            = cidrhost(terraform_data.network.output, 10 + each.value)
  triggers_replace = var.release

  provisioner "local-exec" {
    command = "echo Hello from ${each.key} at ${self.output}"
  }

  lifecycle {
    create_before_destroy = true
  }
}

output "addresses" {
  value = { for name, server in terraform_data.server : name => server.output }
}
