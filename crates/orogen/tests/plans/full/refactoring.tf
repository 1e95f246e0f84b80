resource "terraform_data" "renamed" {}

moved {
  from = terraform_data.old
  to   = terraform_data.renamed
}

resource "terraform_data" "adopted" {}

import {
  to = terraform_data.adopted
  id = "existing"
}

removed {
  from = terraform_data.released
  lifecycle { destroy = false }
}
