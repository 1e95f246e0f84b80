variable "release" { default = 1 }

variable "password" {
  default   = "hunter2"
  sensitive = true
}

locals { banner = "${file("banner.txt")}-${terraform_data.network.output}" }

resource "terraform_data" "network" { input = "net-${var.release}" }

resource "terraform_data" "server" {
  count            = 3 - var.release
  input            = { banner = local.banner, password = var.password }
  triggers_replace = var.release

  lifecycle {
    create_before_destroy = true
    postcondition {
      condition     = self.id != ""
      error_message = "A server has an id."
    }
  }
}

module "site" {
  source   = "./site"
  for_each = toset(["a", "r${var.release}"])
  name     = "${each.key}-${terraform_data.server[0].output.banner}"
}

check "sites" {
  assert {
    condition     = length(module.site) == 2
    error_message = "There are two sites."
  }
}

output "names" { value = join(",", [for site in module.site : site.name]) }
